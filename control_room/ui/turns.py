"""Describes turns and their threads in a few words."""

from __future__ import annotations

import re

from control_room.base.text import count
from control_room.model import Turn
from control_room.model.turns import Thread
from control_room.ui.context import ScreenContext
from control_room.ui.lines import Line, Span, one_line
from control_room.ui.states import turn_mark

_HEADER = re.compile(r"Relay message from (\S+) \[[\w.-]+\][^:]*?(?:\[thread:.*?\][^:]*?)?: ")


def gist(prompt: str) -> str:
    """Return a prompt on one line, with the sender's name in place of the header."""
    line = one_line(prompt)
    found = _HEADER.match(line)
    return f"{found[1]}: {line[found.end() :]}" if found else line


def thread_line(thread: Thread | None) -> Line:
    if thread is None or thread.mode == "multi-threaded":
        return [Span("a thread for each turn", "muted")]
    used = thread.usage.describe() or "usage unknown"
    return [Span(f"{count(thread.turn_count, 'turn')} · {used}", "muted")]


def turn_note(turn: Turn) -> Line:
    """Return a turn's status and duration.

    A turn that was cut off gets no duration, since its end is only when that was found.
    """
    if turn.ended is None or turn.status == "cut off":
        return [turn_mark(turn)]
    minutes, seconds = divmod(round(turn.ended - turn.started), 60)
    took = f"{minutes}m {seconds}s" if minutes else f"{seconds}s"
    return [turn_mark(turn), Span(f" · {took}", "muted")]


def turn_hints(ui: ScreenContext) -> list[Line]:
    return [
        ui.hint("threads.reply", "reply"),
        ui.hint("threads.again", "run again"),
        ui.hint("threads.reset", "reset session"),
    ]
