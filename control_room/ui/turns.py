"""How turns and their threads are put in a few words."""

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
    """A prompt on one line, with the sender's name in place of the header."""
    line = one_line(prompt)
    return f"{found[1]}: {line[found.end() :]}" if (found := _HEADER.match(line)) else line


def thread_line(thread: Thread | None) -> Line:
    if thread is None or thread.mode == "multi-threaded":
        return [Span("a thread for each turn", "muted")]
    used = thread.usage.describe() or "usage unknown"
    return [Span(f"{count(thread.turn_count, 'turn')} · {used}", "muted")]


def turn_note(turn: Turn) -> Line:
    """When a turn was cut off, its end is only the time at which that was found."""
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
