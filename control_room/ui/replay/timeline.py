"""Holds everything that happened in a room, in order, and the moment being looked at."""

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


class TimelineEvent(NamedTuple):
    moment: float
    ids: tuple[str, ...]
    heading: Line
    text: str


class Timeline:
    def __init__(self, paths: RoomPaths, at: str) -> None:
        self.name = paths.name
        self.events = sorted(
            _timeline_events(*peek_history(paths.database, _MOST)), key=lambda m: m.moment
        )
        self.view = saved_view(peek_fact(paths.database, "view") or {})
        recordings = {folder.name: Recording(folder) for folder in paths.recordings.glob("*")}
        spans = {name: span for name, recording in recordings.items() if (span := recording.span)}
        order = {name: n for n, name in enumerate(peek_fact(paths.database, "seats") or ())}
        self.recordings = {
            n: recordings[n] for n in sorted(spans, key=lambda n: (order.get(n, len(order)), n))
        }
        moments = [m.moment for m in self.events] + [end for span in spans.values() for end in span]
        if not moments:
            raise RoomError(f"Nothing has happened in {paths.name} yet, so there is no timeline.")
        self.start, self.end = min(moments), max(moments)
        self.moment, self.index = self.start, -1
        self.seek(self.end)
        if at:
            found = next((n for n, event in enumerate(self.events) if at in event.ids), None)
            if found is None:
                raise RoomError(f"No message, turn or decision has the id {excerpt(at)!r}.")
            self.go_to(found)

    def seek(self, moment: float) -> None:
        self.moment = max(self.start, min(moment, self.end))
        self.index = bisect_right(self.events, self.moment, key=lambda event: event.moment) - 1

    def go_to(self, index: int) -> None:
        if self.events:
            self.index = max(0, min(index, len(self.events) - 1))
            self.moment = self.events[self.index].moment


def post_events(messages: list[Message]) -> list[TimelineEvent]:
    """Return an event for each post, or for each of its texts if it was edited for some members."""
    posts: dict[str, list[Message]] = {}
    for message in messages:
        posts.setdefault(message.post, []).append(message)
    events = []
    for post in posts.values():
        versions = by_text(post)
        for version in versions:
            first = version[0]
            to = f"#{first.channel}" if first.channel else recipient_names(version)
            heading = [Span(one_line(first.sender), "accent bold"), Span(f" → {one_line(to)}")]
            if len(versions) > 1:
                heading.append(Span(f" · {one_line(version_label(version))}", "warning"))
            ids = (first.post, *(record.id for record in version))
            events.append(TimelineEvent(first.created, ids, heading, first.body))
    return events


def _timeline_events(
    messages: list[Message], turns: list[Turn], decisions: list[AuditEntry]
) -> list[TimelineEvent]:
    events = post_events(messages)
    for turn in turns:
        who = Span(f"{turn.agent} ", "bold")
        events.append(
            TimelineEvent(
                turn.started, (turn.id,), [who, Span("begins a turn", "muted")], turn.input
            )
        )
        if turn.ended:
            events.append(TimelineEvent(turn.ended, (), [who, turn_mark(turn)], turn.output))
    for entry in decisions:
        heading = [card.OUTCOMES[entry.decision], Span(one_line(f"by {entry.by}"), "muted")]
        gist = unstyled(sentence(request_of(entry), entry.edited_input))
        events.append(TimelineEvent(entry.decided, (entry.id,), heading, gist))
    return events
