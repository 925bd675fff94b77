"""Everything that happened in a room, in order, and the moment that is being looked at."""

from __future__ import annotations

from bisect import bisect_right
from typing import NamedTuple

from control_room.base.errors import RoomError
from control_room.base.paths import RoomPaths
from control_room.base.text import excerpt
from control_room.cards.styled import unstyled
from control_room.cards.summary import request_of, sentence
from control_room.model import AuditEntry, Message, Turn
from control_room.relay.posts import by_text, recipient_names, version_label
from control_room.store.peek import peek_fact, peek_history
from control_room.terminal.recording import Recording
from control_room.ui import card
from control_room.ui.lines import Line, Span, one_line
from control_room.ui.states import turn_mark
from control_room.ui.view import saved_view

_MOST = 20_000
"""Of each kind of event, the latest."""


class Mark(NamedTuple):
    moment: float
    ids: tuple[str, ...]
    heading: Line
    text: str


class Timeline:
    def __init__(self, paths: RoomPaths, at: str) -> None:
        self.name = paths.name
        self.marks = sorted(_marks(*peek_history(paths.database, _MOST)), key=lambda m: m.moment)
        self.view = saved_view(peek_fact(paths.database, "view") or {})
        tapes = {folder.name: Recording(folder) for folder in paths.recordings.glob("*")}
        spans = {name: span for name, tape in tapes.items() if (span := tape.span)}
        order = {name: n for n, name in enumerate(peek_fact(paths.database, "seats") or ())}
        self.tapes = {
            n: tapes[n] for n in sorted(spans, key=lambda n: (order.get(n, len(order)), n))
        }
        moments = [m.moment for m in self.marks] + [end for span in spans.values() for end in span]
        if not moments:
            raise RoomError(f"Nothing has happened in {paths.name} yet, so there is no timeline.")
        self.start, self.end = min(moments), max(moments)
        self.moment, self.index = self.start, -1
        self.seek(self.end)
        if at:
            found = next((n for n, mark in enumerate(self.marks) if at in mark.ids), None)
            if found is None:
                raise RoomError(f"No message, turn or decision has the id {excerpt(at)!r}.")
            self.go_to(found)

    def seek(self, moment: float) -> None:
        self.moment = max(self.start, min(moment, self.end))
        self.index = bisect_right(self.marks, self.moment, key=lambda mark: mark.moment) - 1

    def go_to(self, index: int) -> None:
        if self.marks:
            self.index = max(0, min(index, len(self.marks) - 1))
            self.moment = self.marks[self.index].moment


def post_marks(messages: list[Message]) -> list[Mark]:
    """Return a mark for each post, or for each of its texts if it was edited for some members."""
    posts: dict[str, list[Message]] = {}
    for message in messages:
        posts.setdefault(message.post, []).append(message)
    marks = []
    for post in posts.values():
        versions = by_text(post)
        for version in versions:
            first = version[0]
            to = f"#{first.channel}" if first.channel else recipient_names(version)
            heading = [Span(one_line(first.sender), "accent bold"), Span(f" → {one_line(to)}")]
            if len(versions) > 1:
                heading.append(Span(f" · {one_line(version_label(version))}", "warning"))
            ids = (first.post, *(record.id for record in version))
            marks.append(Mark(first.created, ids, heading, first.body))
    return marks


def _marks(messages: list[Message], turns: list[Turn], decisions: list[AuditEntry]) -> list[Mark]:
    marks = post_marks(messages)
    for turn in turns:
        who = Span(f"{turn.agent} ", "bold")
        marks.append(
            Mark(turn.started, (turn.id,), [who, Span("begins a turn", "muted")], turn.input)
        )
        if turn.ended:
            marks.append(Mark(turn.ended, (), [who, turn_mark(turn)], turn.output))
    for entry in decisions:
        heading = [card.OUTCOMES[entry.decision], Span(one_line(f"by {entry.by}"), "muted")]
        gist = unstyled(sentence(request_of(entry), entry.edited_input))
        marks.append(Mark(entry.decided, (entry.id,), heading, gist))
    return marks
