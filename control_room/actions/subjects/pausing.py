"""Defines the actions that pause messages and stop turns."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from control_room.actions.action import Action, How, Key, Row
from control_room.actions.headings import Heading
from control_room.model import (
    EVERYONE,
)


class Pauses(Struct, frozen=True):
    paused: tuple[str, ...]
    """Whose messages are held. `*` stands for everyone."""


class Pause(Action[Pauses]):
    """Hold all messages, or those from and to one agent."""

    agent: str | None = None

    def report(self, result: Pauses, how: How) -> str:
        paused = describe_pauses(result.paused)
        return f"{paused} Turns that have begun go on. {how('resume')} ends this."


class Resume(Action[Pauses]):
    """End every pause, or only one agent's."""

    agent: str | None = None

    def report(self, result: Pauses, how: How) -> str:
        return f"Resumed. {describe_pauses(result.paused)}"


class Interrupt(Action[list[str]]):
    """Stop every agent's turn, and pause all messages."""

    def report(self, result: list[str], how: How) -> str:
        return f"Interrupted: {', '.join(result) or 'nobody'}. {how('resume')} ends the pause."


def pause_or_resume(paused: Sequence[str], name: str = EVERYONE) -> Pause | Resume:
    """Return what the pause control of one agent, or of the whole room, does at present.

    The room's control pauses until everyone is paused, so that it can always stop the traffic.
    """
    return Resume(name) if name in paused else Pause(name)


def describe_pauses(paused: Sequence[str]) -> str:
    names = ["all traffic" if name == EVERYONE else name for name in paused]
    return f"Paused: {', '.join(names)}." if names else "Nothing is paused."


_PAUSE_KEY = Key("pause", "p", "Pause or resume all messages", Heading.DIRECT)

ROWS = (
    Row(
        "pause",
        Pause,
        about="agent",
        cli="pause",
        key=_PAUSE_KEY,
        http="control",
        web="Pause messages",
        telegram="pause",
        offered=lambda state: isinstance(pause_or_resume(state.paused()), Pause),
    ),
    Row(
        "resume",
        Resume,
        about="agent",
        cli="resume",
        key=_PAUSE_KEY,
        http="control",
        web="Resume messages",
        telegram="resume",
        offered=lambda state: isinstance(pause_or_resume(state.paused()), Resume),
    ),
    Row(
        "interrupt",
        Interrupt,
        cli="interrupt",
        heading=Heading.DIRECT,
        key=Key("interrupt", "!", "Interrupt everyone, and pause", Heading.DIRECT),
        http="control",
        web="Interrupt everyone",
        telegram="interrupt",
    ),
)
