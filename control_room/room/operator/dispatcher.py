"""Checks the authority for each action, and passes the action to its handler."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Protocol, TypeVar

from control_room.actions.action import Action
from control_room.actions.table import row_of
from control_room.model.events import Event
from control_room.room.operator.authority import Actor, Authority
from control_room.room.operator.state import LiveState

R = TypeVar("R")
Method = TypeVar("Method", bound=Callable[..., Awaitable[object]])
Handler = Callable[[Any, Actor], Awaitable[Any]]


def handles(action: type[Action[Any]]) -> Callable[[Method], Method]:
    """Mark a method `(self, action, actor)` as the handler of one action."""

    def mark(method: Method) -> Method:
        vars(method)["handles"] = action
        return method

    return mark


def find_handlers(subject: object) -> dict[type[Action[Any]], Handler]:
    """Return the marked methods of an object, by the action that each handles."""
    methods = inspect.getmembers(subject, inspect.ismethod)
    return {method.handles: method for _, method in methods if hasattr(method, "handles")}


class Forwarder(Protocol):
    """Finds the actions that belong to a linked room, and has that room carry them out."""

    def room_of(self, action: Action[Any]) -> str | None: ...

    async def forward(self, action: Action[Any], room: str, actor: Actor) -> Any: ...


class Dispatcher:
    """Carries out the actions of every surface. `subjects` are the objects with the handlers."""

    def __init__(
        self, subjects: Iterable[object], authority: Authority, state: LiveState, linked: Forwarder
    ) -> None:
        self._linked = linked
        self.authority = authority
        self.state = state
        self._handlers: dict[type[Action[Any]], Handler] = {}
        for subject in subjects:
            self._handlers |= find_handlers(subject)

    async def do(self, action: Action[R], actor: Actor) -> R:
        await self.authority.check(row_of(action), action, actor)
        result: R
        if room := self._linked.room_of(action):
            result = await self._linked.forward(action, room, actor)
        else:
            result = await self._handlers[type(action)](action, actor)
        return result

    def operator(
        self,
        surface: str,
        channel: str | None = None,
        oversees: Callable[[str], bool] | None = None,
    ) -> LocalOperator:
        """Return the `Operator` of a person on one surface."""
        return LocalOperator(self, Actor(surface, channel=channel, oversees=oversees))


class LocalOperator:
    """The `Operator` of the room that runs in this process."""

    def __init__(self, dispatcher: Dispatcher, actor: Actor) -> None:
        self.state = dispatcher.state
        self._dispatcher = dispatcher
        self._actor = actor

    async def do(self, action: Action[R]) -> R:
        return await self._dispatcher.do(action, self._actor)

    def subscribe(self, listener: Callable[[Event], object]) -> Callable[[], None]:
        return self.state.subscribe(listener)
