"""Holds the answers given so far to an agent's questions, and draws their buttons. No I/O."""

from __future__ import annotations

from dataclasses import dataclass, field

from control_room.base.errors import RoomError
from control_room.cards.blocks import Question
from control_room.cards.questions import answered_input, questions
from control_room.model import Json, Request
from control_room.transports.telegram.details import one_line
from control_room.transports.telegram.texts import Keyboard, shortened

_MOST_BUTTONS = 90
"""Telegram takes 100. Any other option can be typed."""


@dataclass
class Form:
    """Collects the answers to one request's questions."""

    request: Request
    questions: list[Question]
    chosen: dict[int, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, request: Request) -> Form | None:
        """Return an empty form, or None if the request is not a question."""
        asked = questions(request)
        return cls(request, asked) if asked else None

    def buttons(self) -> Keyboard:
        """Return a button for each option, ticked if it is chosen, and then Send and Deny."""
        id = self.request.id
        rows = []
        for q, asked in enumerate(self.questions):
            number = f"{q + 1}. " if len(self.questions) > 1 else ""
            for o, option in enumerate(asked.options):
                tick = "✓ " if option.label in self.chosen.get(q, ()) else ""
                label = shortened(f"{tick}{number}{one_line(option.label).strip() or '…'}", 60)
                rows.append(((label, f"pick:{id}:{q}.{o}"),))
        send = [("Send", f"send:{id}")] if self._needs_sending else []
        return (*rows[:_MOST_BUTTONS], (*send, ("Deny", f"deny:{id}")))

    def pick(self, place: str) -> None:
        """Choose the option at `question.option`. Where several may be chosen, toggle it."""
        for q, asked in enumerate(self.questions):
            for o, option in enumerate(asked.options):
                if place == f"{q}.{o}":
                    before = self.chosen.get(q, []) if asked.several else []
                    others = [label for label in before if label != option.label]
                    self.chosen[q] = others if others != before else [*before, option.label]

    def write(self, answer: str) -> None:
        """Answer the first open question in one's own words, or add them to the last answer."""
        q = (self.unanswered() or [len(self.questions) - 1])[0]
        self.chosen[q] = [*self.chosen.get(q, []), answer]

    def unanswered(self) -> list[int]:
        """Return the indexes of the questions that have no answer."""
        return [q for q in range(len(self.questions)) if not self.chosen.get(q)]

    @property
    def complete(self) -> bool:
        """Return whether the answers can go out without a press on Send."""
        return not (self._needs_sending or self.unanswered())

    @property
    def _needs_sending(self) -> bool:
        """Return whether several options can be ticked. Only the person knows when that is done."""
        return any(asked.several for asked in self.questions)

    def answered_input(self) -> Json:
        """Return the request's input with the answers. Raise RoomError if one is missing."""
        if missing := self.unanswered():
            raise RoomError(f"Question {missing[0] + 1} has no answer yet. Pick one, or reply.")
        answers = {asked.text: ", ".join(self.chosen[q]) for q, asked in enumerate(self.questions)}
        return answered_input(self.request, answers)
