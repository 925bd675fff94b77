"""Keeps the problems that still hold, for a person who was not there when they came up."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence

from control_room.model.events import Events, Notice

log = logging.getLogger(__name__)


class Warnings:
    """Holds the room's warnings by topic. Each of `checks` finds one that no event reports."""

    def __init__(self, events: Events, checks: Sequence[Callable[[], str | None]] = ()) -> None:
        self.notes: dict[str, str] = {}
        """What the room does without, by topic. Unlike a warning, a note needs no action."""
        self._events = events
        self._checks = checks
        self._texts: dict[str, str] = {}

    def set(self, topic: str, text: str | None) -> None:
        """Report a problem once, or with None that it is over."""
        if text is None:
            self._texts.pop(topic, None)
        elif self._texts.get(topic) != text:
            self._texts[topic] = text
            log.warning("%s", text)
            self._events.emit(Notice(text, "warning"))

    def current(self) -> list[str]:
        found = (check() for check in self._checks)
        return [*self._texts.values(), *filter(None, found)]
