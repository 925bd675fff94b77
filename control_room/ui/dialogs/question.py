"""Asks an agent's questions one after the other, and sends the answers."""

from __future__ import annotations

from control_room.actions.subjects.requests import Approve
from control_room.base.errors import RoomError
from control_room.cards.blocks import Option, Question
from control_room.cards.questions import answered_input
from control_room.cards.rows import block_rows
from control_room.cards.size_limit import SizeLimit
from control_room.model import Request
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.form import Field
from control_room.ui.dialogs.requests import Answer
from control_room.ui.highlight import wrapped
from control_room.ui.lines import Line, Span, length, one_line, paragraphs, restyle, wrap

_INDENT = "     "


class Questions(Answer):
    """Shows one question with its options, and a field for the person's own words."""

    INTRODUCTION_SHARE = 0.8

    def __init__(self, ui: ScreenContext, request: Request, questions: list[Question]) -> None:
        field = Field("", placeholder="Pick with ↑↓ or a number, or type your own answer")
        super().__init__(ui, request, f"{one_line(request.agent)} asks", "answer", field)
        self._questions = questions
        self._answers: dict[str, str] = {}
        self._picked: set[int] = set()
        self._cursor = -1
        self._wrapped: dict[tuple[int, int], list[list[Line]]] = {}
        self._option_rows: list[int] = []
        """Where each option starts in the introduction, and where the last ends."""

    @property
    def _question(self) -> Question:
        return self._questions[len(self._answers)]

    def introduction(self, width: int) -> list[Line]:
        question, total = self._question, len(self._questions)
        place = f" ({len(self._answers) + 1} of {total})" if total > 1 else ""
        rows = paragraphs(question.caption, width, "info") if question.caption else []
        rows += paragraphs(question.text + place, width, "bold")
        if question.several:
            rows.append([Span("Any number of these: Space or a number ticks one.", "muted")])
        self._option_rows = [len(rows)]
        for index, option in enumerate(question.options):
            rows += self._option(index, option, width)
            rows += self._details(question, width)[index]
            self._option_rows.append(len(rows))
        return rows

    def _details(self, question: Question, width: int) -> list[list[Line]]:
        """Return the rows for each option's preview and other fields, wrapping them only once."""
        key = (len(self._answers), width)
        if key not in self._wrapped:
            limit = SizeLimit()
            self._wrapped[key] = []
            for option in question.options:
                lines = wrapped(block_rows(option.fields, limit), width - len(_INDENT))
                self._wrapped[key].append([[Span(_INDENT), *line] for line in lines])
        return self._wrapped[key]

    def _option(self, index: int, option: Option, width: int) -> list[Line]:
        label, description = (
            one_line(text, len(text)) for text in (option.label, option.description)
        )
        unpicked, picked = ("☐", "☑") if self._question.several else ("○", "●")
        mark = picked if index in self._picked else unpicked
        lead = [Span(f" {mark} ", "accent"), Span(f"{index + 1} ", "key")]
        line = [Span(label), Span(f"  {description}", "muted")]
        rows = wrap(line, width, lead, [Span(" " * length(lead))])
        style = "selected" if index == self._cursor else ""
        return [restyle(row, style, f"option:{index}") for row in rows]

    async def press(self, key: str, character: str | None) -> str | None:
        question = self._question
        typing = bool(self.fields[0].editor.text)
        numbers = [str(n + 1) for n in range(len(question.options))]
        if key in ("up", "down") and numbers:
            index = self._cursor + 1 if key == "down" else max(0, self._cursor) - 1
            (self._go_to if question.several else self._pick)(index % len(numbers))
        elif key in numbers and not typing:
            self._pick(int(key) - 1)
        elif key == "space" and self._cursor >= 0 and not typing:
            self._pick(self._cursor)
        else:
            return await super().press(key, character)
        return None

    async def act(self, action: str) -> str | None:
        if action.startswith("option:"):
            self._pick(int(action.removeprefix("option:")))
        elif (
            action == "dialog.submit" and self._answer and self._question is not self._questions[-1]
        ):
            self._answers[self._question.text] = self._answer
            self._picked = set()
            self._cursor = -1
            self.problem = ""
            self.fields[0].set("")
            self.page.top = 0
        else:
            return await super().act(action)
        return None

    def _go_to(self, index: int) -> None:
        self._cursor = index
        self.page.reveal(*self._option_rows[index : index + 2])

    def _pick(self, index: int) -> None:
        self._go_to(index)
        self._picked = self._picked ^ {index} if self._question.several else {index}

    @property
    def _answer(self) -> str:
        return self._question.answer(self._picked, self.fields[0].value)

    async def submit(self) -> None:
        if not self._answer:
            raise RoomError("Pick an answer, or type one.")
        answers = self._answers | {self._question.text: self._answer}
        edited = answered_input(self.request, answers)
        await self.send(Approve(self.request.id, edited))
