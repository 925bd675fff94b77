"""Shows a dialog of text fields. Refused input stays in its fields, with the reason."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from control_room.base.errors import RoomError
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.dialog import Dialog
from control_room.ui.editor import Editor
from control_room.ui.lines import (
    Box,
    Line,
    Span,
    button,
    flow,
    hint,
    out_of_view,
    paragraphs,
    raised,
    spread,
)
from control_room.ui.scrolling import Page

_STEPS = {"up": -1, "left": -1, "down": 1, "right": 1}


@dataclass
class Field:
    """Holds one text field of a form, and the choices that it completes to."""

    label: str
    editor: Editor = field(default_factory=Editor)
    placeholder: str = ""
    choices: Sequence[str] = ()
    """The texts that the field completes to. An empty field means the first of them."""
    closed: bool = False
    """Whether typing the start of a choice is enough to mean that choice."""
    note: str = ""
    """Shown under the field while it has the focus, after any choices."""
    rows: int = 1
    pick: int = 0

    def matches(self) -> list[str]:
        """Return the choices that start with the typed text, or all if it is a whole choice."""
        if not self.choices:
            return []  # Such a field may hold megabytes.
        if self.editor.text in self.choices:
            return list(self.choices)
        typed = self.editor.text.strip().lstrip("@").casefold()
        found = [
            choice
            for choice in self.choices
            if choice.casefold().startswith(typed) or choice.casefold().startswith(f"#{typed}")
        ]
        return sorted(found, key=lambda choice: choice.casefold() != typed)

    def completion(self) -> str:
        """Return the highlighted choice, or the typed text if none matches."""
        if self.editor.text in self.choices:
            return self.editor.text
        matches = self.matches()
        return matches[self.pick % len(matches)] if matches else self.editor.text

    def set(self, text: str) -> None:
        self.editor.replace(0, len(self.editor.text), text)
        self.pick = 0

    def steps_on(self, key: str) -> bool:
        """Return whether a key moves among the choices. In typed text, ← and → move the cursor."""
        if not self.choices or key not in _STEPS:
            return False
        text = self.editor.text
        if key in ("up", "down") or not text:
            return True
        if self.closed and text in self.choices:
            return True
        return key == "right" and self.editor.cursor == len(text) and text not in self.choices

    def step(self, by: int) -> None:
        """Move to the next or the previous choice."""
        if self.editor.text in self.choices:
            index = self.choices.index(self.editor.text) + by
            self.set(self.choices[index % len(self.choices)])
        else:
            self.pick += by

    @property
    def ends_at_space(self) -> bool:
        """Return whether Space leaves the field, as it does where every choice is one word."""
        return self.closed and not any(" " in choice for choice in self.choices)

    @property
    def value(self) -> str:
        """Return the text to submit, completed where the field's settings call for that."""
        completes = self.closed or self.pick or not self.editor.text
        return (self.completion() if completes else self.editor.text).strip()


class Form(Dialog):
    """Draws an introduction, fields and buttons. A subclass says what submitting does."""

    ENTER_SUBMITS: ClassVar[bool] = True
    SUBMITS_FROM_ANY_FIELD: ClassVar[bool] = False
    """Otherwise Enter in a one-line field goes to the next field, if there is one."""
    CANCEL_WORD: ClassVar[str] = "cancel"
    INTRODUCTION_SHARE: ClassVar[float] = 0.4

    def __init__(self, ui: ScreenContext, title: str, verb: str, fields: list[Field]) -> None:
        super().__init__(ui)
        self.fields = fields
        self.at = 0
        self.problem = ""
        self.page = Page()
        """The part of the introduction that is in view."""
        self._title, self._verb = title, verb
        self._margin = max(len(f.label) + 2 if f.label else 0 for f in fields)
        self._field_rows: list[range] = []
        self._scrolls = False

    async def submit(self) -> None:
        """Carry out the form. Raise RoomError to keep it open and show the reason."""
        raise NotImplementedError

    def introduction(self, width: int) -> list[Line]:
        """Return the rows that go above the fields."""
        return []

    # Drawing

    def box(self, width: int, height: int) -> Box:
        ending = paragraphs(self.problem, width, "error")[:4] if self.problem else []
        ending += self._buttons(width)
        spare = height - len(ending) - 2 * len(self.fields)
        most = min(int(height * self.INTRODUCTION_SHARE), spare - 1)
        rows, unread = self.page.show(self.introduction(width), most)
        rows.append([*unread, Span("  PgUp PgDn", "muted")] if unread else [])
        self._scrolls = bool(unread)
        spare -= len(rows)
        hidden: Line = []
        self._field_rows = []
        for number, item in enumerate(self.fields):
            room = width - self._margin - 1
            focused = number == self.at
            field_height = max(1, min(max(item.rows, item.editor.height(room)), spare + 1))
            spare -= field_height - 1
            lines, above, below = item.editor.show(room, field_height, focused=focused)
            hidden = hidden or out_of_view(above, below)
            if not item.editor.text:
                suggested = item.completion() or item.placeholder
                cursor = Span(suggested[:1] or " ", "reverse" if focused else "muted")
                lines = [[cursor, Span(suggested[1:], "muted")]]
            self._field_rows.append(range(len(rows), len(rows) + field_height))
            edge = Span("▌", "accent") if focused else Span("│", "border")
            for y, line in enumerate((lines + [[]] * field_height)[:field_height]):
                label = ("" if y else item.label).ljust(self._margin)
                text = raised([edge, *spread(line, [], room)])
                rows.append([Span(label, "accent bold" if focused else "muted"), *text])
            rows.append(self._choices(item, width) if focused else [])
        return Box([Span(self._title)], rows + ending, foot=hidden)

    def _choices(self, item: Field, width: int) -> Line:
        chosen = item.completion()
        chips = [
            [Span(f" {match} ", "badge" if match == chosen else "muted", f"pick:{match}")]
            for match in item.matches()
        ]
        note = [Span(f" {item.note}", "muted")] if item.note else []
        rows = flow(chips, width - self._margin, "")
        shown = next((row for row in rows if any(span.style == "badge" for span in row)), [])
        return [Span(" " * self._margin), *shown, *note]

    def _buttons(self, width: int) -> list[Line]:
        label = self.ui.keys.label
        enter_submits = self.ENTER_SUBMITS and self.enter_submits_here()
        key = "Enter" if enter_submits else label("dialog.submit")
        parts = [
            button(key, self._verb, "dialog.submit", "badge"),
            button(label("dialog.cancel"), self.CANCEL_WORD, "dialog.cancel"),
        ]
        if len(self.fields) > 1:
            parts.append(hint("Tab", "next field"))
        if self.ENTER_SUBMITS and self.fields[self.at].editor.multiline:
            parts.append(self.ui.hint("dialog.newline", "new line"))
        if not self.ENTER_SUBMITS:
            parts.append(self.ui.hint("dialog.editor", "$EDITOR"))
        return flow(parts, width)

    # Input

    def enter_submits_here(self) -> bool:
        """Return whether Enter submits from the focused field, and does not go to the next."""
        is_last = self.at == len(self.fields) - 1
        return self.SUBMITS_FROM_ANY_FIELD or self.fields[self.at].editor.multiline or is_last

    async def press(self, key: str, character: str | None) -> str | None:
        item = self.fields[self.at]
        if self.ui.keys.action("dialog", key):
            return await super().press(key, character)
        if key == "enter" and not self.ENTER_SUBMITS:
            item.editor.insert("\n")
        elif key == "enter" and self.enter_submits_here():
            return await self.act("dialog.submit")
        elif key == "tab" and len(self.fields) == 1 and not self.ENTER_SUBMITS:
            item.editor.insert("\t")
        elif key in ("tab", "enter") or (key == "space" and item.ends_at_space):
            item.set(item.completion() if key == "tab" else item.value)
            self.at = (self.at + 1) % len(self.fields)
        elif key == "shift+tab":
            self.at = (self.at - 1) % len(self.fields)
        elif key in ("pageup", "pagedown") and self._scrolls:
            self.page.top += max(1, self.page.height - 1) * (1 if key == "pagedown" else -1)
        elif item.steps_on(key):
            item.step(_STEPS[key])
        else:
            item.editor.press(key, character)
            item.pick = 0
        return None

    async def act(self, action: str) -> str | None:
        editor = self.fields[self.at].editor
        if action == "dialog.newline" and editor.multiline:
            editor.insert("\n")
        elif action == "dialog.editor" and editor.multiline:
            await self._edit_in_external_editor(self.fields[self.at])
        elif action.startswith("pick:"):
            self.fields[self.at].set(action.removeprefix("pick:"))
            self.at = (self.at + 1) % len(self.fields)
        elif action == "dialog.submit":
            try:
                await self.submit()
            except RoomError as error:
                self.problem = str(error)
            else:
                self.close()
        return await super().act(action)

    async def _edit_in_external_editor(self, item: Field) -> None:
        before = item.editor.text
        text = await self.ui.app.client.edit(before)
        if text is None:
            self.problem = "The editor failed, so the text is as it was. Check $EDITOR."
        else:
            # Editors end a file with a newline.
            item.set(text if before.endswith("\n") else text.removesuffix("\n"))

    def paste(self, text: str) -> None:
        self.fields[self.at].editor.insert(text)

    def point(self, x: int, y: int) -> None:
        for number, rows in enumerate(self._field_rows):
            if y - 1 in rows:
                self.at = number
                self.fields[number].editor.click(x - self._margin - 3, y - 1 - rows.start)

    def wheel(self, rows: int) -> None:
        if self._scrolls:
            self.page.top += rows
        else:
            self.fields[self.at].editor.move_rows(rows)
