"""An agent's questions, and the answers given so far. No I/O."""

from __future__ import annotations

from dataclasses import dataclass, field

import msgspec
from msgspec import Struct

from control_room.base.errors import RoomError
from control_room.model import Json, Request
from control_room.transports.telegram.details import one_line
from control_room.transports.telegram.texts import Keyboard, shortened

_MOST_BUTTONS = 90
"""Telegram takes 100. Any other option can be typed."""


class Option(Struct):
    label: str
    description: str = ""


class Question(Struct, rename="camel"):
    question: str
    options: list[Option] = []
    multi_select: bool = False


@dataclass
class Form:
    request: Request
    questions: list[Question]
    chosen: dict[int, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, request: Request) -> Form | None:
        if request.tool != "AskUserQuestion":
            return None
        try:
            questions = msgspec.convert(request.input.get("questions"), list[Question])
        except (msgspec.ValidationError, UnicodeError):
            return None
        return cls(request, questions) if questions else None

    def text(self) -> str:
        lines = []
        for number, asked in enumerate(self.questions, 1):
            lines.append(f"{number}. {one_line(asked.question)}" + " (any)" * asked.multi_select)
            for option in asked.options:
                about = ": ".join(filter(None, (option.label, option.description)))
                lines.append(f"  • {one_line(about)}")
        return "\n".join(lines)

    def buttons(self) -> Keyboard:
        id, rows = self.request.id, []
        for q, asked in enumerate(self.questions):
            number = f"{q + 1}. " if len(self.questions) > 1 else ""
            for o, option in enumerate(asked.options):
                tick = "✓ " if option.label in self.chosen.get(q, ()) else ""
                label = shortened(f"{tick}{number}{one_line(option.label).strip() or '…'}", 60)
                rows.append(((label, f"pick:{id}:{q}.{o}"),))
        send = [("Send", f"send:{id}")] if self._needs_sending else []
        return (*rows[:_MOST_BUTTONS], (*send, ("Deny", f"deny:{id}")))

    def pick(self, place: str) -> None:
        for q, asked in enumerate(self.questions):
            for o, option in enumerate(asked.options):
                if place == f"{q}.{o}":
                    before = self.chosen.get(q, []) if asked.multi_select else []
                    others = [label for label in before if label != option.label]
                    self.chosen[q] = others if others != before else [*before, option.label]

    def write(self, answer: str) -> None:
        """Words of one's own answer the first open question, or are added to the last."""
        q = (self.unanswered() or [len(self.questions) - 1])[0]
        self.chosen[q] = [*self.chosen.get(q, []), answer]

    def unanswered(self) -> list[int]:
        return [q for q in range(len(self.questions)) if not self.chosen.get(q)]

    @property
    def complete(self) -> bool:
        return not (self._needs_sending or self.unanswered())

    @property
    def _needs_sending(self) -> bool:
        """Where several options can be ticked, only the person knows when that is done."""
        return any(asked.multi_select for asked in self.questions)

    def answered_input(self) -> Json:
        if missing := self.unanswered():
            raise RoomError(f"Question {missing[0] + 1} has no answer yet. Pick one, or reply.")
        answers = {a.question: ", ".join(self.chosen[q]) for q, a in enumerate(self.questions)}
        return self.request.input | {"answers": answers}
