"""Defines an action, its row in the table, and the `Operator` that carries it out."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeVar, get_args

import msgspec

from control_room.actions.headings import Heading
from control_room.base.errors import UsageError
from control_room.base.text import excerpt
from control_room.model import AgentSummary, Json, Leftover, Message, Request
from control_room.model.access import Scope
from control_room.model.events import Event
from control_room.model.inbox import InboxItem

R = TypeVar("R")
How = Callable[[str], str]
"""Returns what to press or type on one surface for the action with the given name."""


class Action(msgspec.Struct, Generic[R]):
    """One thing that a person asks of a room. `R` is its result, which is plain data.

    The first line of a subclass's docstring is the action's help on every surface.
    """

    def report(self, result: R, how: How) -> str:
        """Return what to tell the person once this is done."""
        return "Done."


class RoomState(Protocol):
    """What any surface can read of a room without waiting, as plain records."""

    @property
    def name(self) -> str: ...

    def team(self) -> list[AgentSummary]: ...
    def linked_team(self) -> list[AgentSummary]: ...
    def inbox(self) -> list[InboxItem]: ...
    def pending(self) -> list[Request]: ...
    def waiting(self) -> list[Message]: ...
    def leftovers(self) -> list[Leftover]: ...
    def paused(self) -> tuple[str, ...]: ...


class Operator(Protocol):
    """A room as one person on one surface may use it."""

    @property
    def state(self) -> RoomState: ...

    async def do(self, action: Action[R]) -> R:
        """Carry out an action and return its result. Raises RoomError, saying why, if refused."""

    def subscribe(self, listener: Callable[[Event], object]) -> Callable[[], None]:
        """Follow the room's events. The listener must not block. Call the result to stop."""


class Key(NamedTuple):
    """A key after the prefix, which is also an entry of the palette."""

    id: str
    """Its name under `keys:` in the settings."""
    default: str
    description: str
    heading: Heading


@dataclass(frozen=True)
class Row:
    """Says who may ask for an action, and where. A surface that is not named does not offer it."""

    name: str
    """The operation on the control socket. Released names never change."""
    action: type[Action[Any]]
    _: KW_ONLY
    panes: bool = False
    """Whether a process in an agent's pane may ask for it too."""
    about: Literal["room", "agent", "request", "message", "item", "nobody"] = "room"
    """What a channel's `approvals` must cover: everyone, the field `agent`, or `id`'s owner."""
    ends_with_caller: bool = False
    """Whether it is cancelled when the command that asked for it is, as by Ctrl+C."""
    cli: str | None = None
    """The command. It is generated, unless `cli/commands/` has one of that name."""
    heading: Heading | None = None
    """Where `--help` lists a generated command."""
    key: Key | None = None
    http: Scope | None = None
    """The scope that `POST /api/actions/NAME` needs."""
    web: str | None = None
    """The label of a button at the top of the web page. A phone shows its first word."""
    telegram: str | None = None
    """The bot's command, without its slash."""
    offered: Callable[[RoomState], bool] = lambda state: True
    """Whether the key and the button stand for it at present. Rows that take turns share a key."""

    @property
    def summary(self) -> str:
        return inspect.cleandoc(self.action.__doc__ or "").partition("\n")[0]

    @property
    def fields(self) -> Sequence[msgspec.structs.FieldInfo]:
        return msgspec.structs.fields(self.action)

    @property
    def result_type(self) -> Any:
        return get_args(self.action.__orig_bases__[0])[0]  # type: ignore[attr-defined]

    def parse(self, fields: Json, *, from_text: bool = False) -> Action[Any]:
        """Build the action. Unknown fields are refused, since a misspelt `agent` means all."""
        known = [field.encode_name for field in self.fields]
        for name in fields:
            if name not in known:
                accepted = ", ".join(known) or "none"
                raise UsageError(f"{self.name} has no field {excerpt(name)!r}. It has: {accepted}.")
        try:
            action: Action[Any] = msgspec.convert(fields, self.action, strict=not from_text)
        except msgspec.ValidationError as error:
            raise UsageError(f"The fields do not fit {self.name}: {error}.") from None
        return action
