"""Defines the actions that send messages, and steer those that wait."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from control_room.actions.action import Action, How, Key, Row
from control_room.actions.headings import Heading
from control_room.model import (
    Leftover,
    Message,
    Status,
)


class Posted(Struct, frozen=True):
    """The first record of a post, and the ids of all its records."""

    id: str
    status: Status
    reason: str | None
    ids: list[str]


class Send(Action[Posted]):
    """Send a message to a name, `*` or `#channel`."""

    to: str
    text: str
    thread: str | None = None


class Steer(Action[list[Message]]):
    """Pass, edit, redirect or drop a waiting message, or resend a failed one."""

    action: Literal["pass", "edit", "redirect", "drop", "resend"]
    id: str
    """A message's id, or its `post` for all the records that still wait."""
    value: str | None = None
    """The text, the recipient or the reason."""


class ContinueLoops(Action[list[Message]]):
    """Send the messages that are held because their chain grew too long."""

    def report(self, result: list[Message], how: How) -> str:
        return "The held loops go on." if result else "No loop is held."


class ContinueLeftovers(Action[None]):
    """Continue or discard the old messages and cut-off turns from before the room last stopped."""

    discard: bool = False


class Continue(Action[list[Leftover]]):
    """Continue or discard both the held loops and the unfinished work."""

    discard: bool = False


ROWS = (
    Row("send", Send, panes=True, cli="send"),
    Row("message", Steer, about="message", cli="message", http="control"),
    Row(
        "continueloops",
        ContinueLoops,
        key=Key("loops", "g", "Let held loops go on", Heading.DIRECT),
    ),
    Row("continueleftovers", ContinueLeftovers),
    Row("continue", Continue, cli="continue", http="control"),
)
