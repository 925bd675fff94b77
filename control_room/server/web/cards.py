"""A request as the page shows it, in the very words of the terminal's card."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Protocol

from control_room.base.errors import RoomError
from control_room.base.text import visible
from control_room.model import Json, Request

Spans = Sequence[tuple[str, str, str]]
Question = tuple[str, Sequence[tuple[str, str]], bool]

MOST_EDITED = 1 << 20
"""The page offers no Edit for a longer text, which could outgrow an HTTP body."""
_UNWRAPPED = 1 << 30
_SPELLED = re.compile(r"⟨U\+(10[0-9A-F]{4}|[0-9A-F]{4,5})⟩")


class Wording(Protocol):
    """The terminal's card module, which the daemon hands in since a server imports no UI."""

    def headline(self, request: Request) -> Spans: ...
    def gist(self, request: Request, edited: Json | None) -> Spans: ...
    def full_body(self, request: Request, width: int) -> Sequence[Spans]: ...
    def questions(self, request: Request) -> Sequence[Question]: ...
    def edited_field(self, request: Request) -> str | None: ...
    def text_to_edit(self, request: Request) -> str: ...
    def edited_input(self, request: Request, text: str) -> Json: ...


def card(wording: Wording, request: Request) -> Json:
    """This blocks, since it may read the file that would be replaced."""
    editable = wording.text_to_edit(request)
    questions = [
        {
            "text": visible(text),
            "options": [[visible(part) for part in option] for option in options],
            "several": several,
        }
        for text, options, several in wording.questions(request)
    ]
    return {
        "id": request.id,
        "created": request.created,
        "plan": request.tool == "ExitPlanMode",
        "headline": _styled(wording.headline(request)),
        "rows": [_styled(row) for row in wording.full_body(request, _UNWRAPPED)],
        "questions": questions,
        "note": request.note,
        "field": wording.edited_field(request),
        "editable": spelled(editable) if len(editable) <= MOST_EDITED else None,
    }


def _styled(spans: Spans) -> list[tuple[str, str]]:
    return [(text, style) for text, style, _ in spans if text]


def spelled(text: str) -> str:
    """Text for a browser's editor, which would hide some characters and rewrite line ends."""
    return visible_but_tabs(text.replace("⟨U+", "⟨U+27E8⟩U+"))


def visible_but_tabs(text: str) -> str:
    """Spell out each invisible character but the newline and the tab."""
    return "\t".join(map(visible, text.split("\t")))


def unspelled(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        if 0xD800 <= (number := int(found[1], 16)) <= 0xDFFF:
            raise RoomError(f"{found[0]} is not a character. Remove it.")
        return chr(number)

    return _SPELLED.sub(character, text)


def answer(question: Question, picked: Sequence[int], own: str) -> str:
    """Options come as numbers, since the page has only seen their labels spelled out."""
    text, options, several = question
    labels = [label for number, (label, _) in enumerate(options) if number in picked]
    if not (given := [*labels, own] if own else labels):
        raise RoomError(f"Pick or type an answer to: {visible(text)}")
    return ", ".join(given) if several else given[-1]
