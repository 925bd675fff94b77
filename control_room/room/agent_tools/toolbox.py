"""Finds the method for an MCP tool by its name, and checks the arguments.

No tool can decide a request.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

import msgspec

from control_room.base.errors import UsageError
from control_room.base.text import excerpt, suggestion
from control_room.model import Json, Message
from control_room.relay.draft import Draft
from control_room.vendors import CLIS

_ADDED_BY_CLIS = {name for cli in CLIS.values() for name in cli.added_arguments}


class User(msgspec.Struct, frozen=True):
    """Holds who calls a tool: a pane, or a client from outside."""

    name: str
    outside: bool
    channel: str | None = None
    """The channel that its MCP server was started for."""
    carries: list[str] = msgspec.field(default_factory=list)
    """The ids of the messages in the answer, for which a receipt is due."""

    def draft(self, to: str, text: str, thread: str | None, wait: float | None = None) -> Draft:
        return Draft(self.name, to, text, thread, wait, unverified=self.outside)


class Arguments(msgspec.Struct, forbid_unknown_fields=True):
    """Holds a tool's arguments. A tool that takes any has a subclass with their fields."""


_Method = TypeVar("_Method", bound=Callable[..., Awaitable[object]])


def tool(name: str, arguments: type[Arguments] = Arguments) -> Callable[[_Method], _Method]:
    """Mark a method as the tool `name`. It is called with its `arguments` and a `User`."""

    def mark(method: _Method) -> _Method:
        method.__dict__["tool"] = name, arguments
        return method

    return mark


class Toolbox:
    """Collects the methods that `tool` marks on each of `parts`."""

    def __init__(self, parts: Iterable[object]) -> None:
        self.arguments: dict[str, type[Arguments]] = {}
        self._methods: dict[str, Callable[[Arguments, User], Awaitable[object]]] = {}
        for part in parts:
            for attribute, method in vars(type(part)).items():
                if hasattr(method, "tool"):
                    name, arguments = method.tool
                    self.arguments[name] = arguments
                    self._methods[name] = getattr(part, attribute)

    def prepare(self, name: str, arguments: Json) -> Callable[[User], Awaitable[object]]:
        """Return a function that makes this call. Raise UsageError if the call is malformed."""
        if name not in self._methods:
            raise UsageError(
                f"There is no tool {excerpt(name)!r}.{suggestion(name, self._methods)}"
            )
        # Models often give null for what they leave out.
        given = {k: v for k, v in arguments.items() if v is not None and k not in _ADDED_BY_CLIS}
        try:
            checked = msgspec.convert(given, self.arguments[name])
        except msgspec.ValidationError as error:
            raise UsageError(f"The arguments of {name} are wrong: {error}.") from None
        return lambda user: self._methods[name](checked, user)


def receipt_for(post: list[Message]) -> Json:
    """Return a post's id, and its status for each recipient."""
    recipients = [{"to": m.to, "status": m.status, "reason": m.reason} for m in post]
    return {"id": post[0].id, "recipients": recipients}
