"""Keeps the latest decisions on requests that waited for the person. No I/O."""

from __future__ import annotations

from collections import deque

from control_room.cards.styled import unstyled
from control_room.cards.summary import sentence
from control_room.model import OPERATOR, Json
from control_room.model.events import Event, RequestOpened, RequestSettled

_KEPT = 20


class Decided:
    """Holds one list for all browsers, and keeps it current while none is connected."""

    def __init__(self) -> None:
        self.latest: deque[Json] = deque(maxlen=_KEPT)
        """The newest first."""
        self._waiting: set[str] = set()

    def follow(self, event: Event) -> None:
        """Note a decision, unless a rule made it before anybody was asked."""
        if isinstance(event, RequestOpened):
            self._waiting.add(event.request.id)
        elif isinstance(event, RequestSettled):
            if event.decision.by == OPERATOR or event.request.id in self._waiting:
                self.latest.appendleft(self._entry(event))
            self._waiting.discard(event.request.id)

    def _entry(self, event: RequestSettled) -> Json:
        request, decision = event.request, event.decision
        return {
            "id": request.id,
            "what": unstyled(sentence(request, decision.input)),
            "behavior": decision.behavior,
            "where": decision.surface or decision.rule or decision.message,
        }
