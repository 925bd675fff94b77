"""Turns a request's card into the JSON that the page draws, and the page's edits back into text."""

from __future__ import annotations

import re

from msgspec.structs import replace

from control_room.base.errors import RoomError
from control_room.base.text import visible
from control_room.cards import editing
from control_room.cards.blocks import Card, Plan, Question
from control_room.cards.build import build_card
from control_room.cards.rows import block_rows, card_rows
from control_room.cards.size_limit import SizeLimit
from control_room.cards.styled import Row, Styled
from control_room.cards.target import look_at_disk
from control_room.model import Json, Request
from control_room.model.links import is_stale
from control_room.server.web import plans

MOST_EDITED = 1 << 20
"""The page offers no Edit for a longer text, which could outgrow an HTTP body."""
_SPELLED = re.compile(r"⟨U\+(10[0-9A-F]{4}|[0-9A-F]{4,5})⟩")


def card_json(request: Request) -> Json:
    """Return a request's card for the page. This blocks, since it looks at the disk."""
    card = build_card(request, look_at_disk(request))
    editable = editing.text_to_edit(request)
    limit = SizeLimit()
    return {
        "id": request.id,
        "created": request.created,
        "stale": is_stale(request),
        "plan": card.kind == "plan",
        "by_hand": request.by_hand,
        "headline": card.headline,
        **_body(card),
        "questions": [_question(b, limit) for b in card.blocks if isinstance(b, Question)],
        "note": request.note,
        "field": editing.edited_field(request),
        "editable": spelled(editable) if len(editable) <= MOST_EDITED else None,
    }


def _body(card: Card) -> Json:
    """Return the card's `rows`. A plan that can be formatted is a `document`, after `warnings`."""
    match card.blocks:
        case (Plan(text),) if document := plans.document(text):
            rest = replace(card, warnings=(), blocks=())
            return {
                "warnings": _rows(block_rows(card.warnings)),
                "document": document,
                "rows": _rows(card_rows(rest)) if rest.fields or rest.notes else [],
            }
    return {"rows": _rows(card_rows(card))}


def _question(question: Question, limit: SizeLimit) -> Json:
    options = [
        {
            "label": visible(option.label),
            "description": visible(option.description),
            "rows": _rows(block_rows(option.fields, limit)),
        }
        for option in question.options
    ]
    return {
        "text": visible(question.text),
        "caption": visible(question.caption),
        "options": options,
        "several": question.several,
    }


def _rows(rows: list[Row]) -> list[Styled]:
    return [[(text, style) for text, style in (*row.prefix, *row.text) if text] for row in rows]


def spelled(text: str) -> str:
    """Return text for a browser's editor, which would hide some characters and change line ends."""
    return plans.visible_but_tabs(text.replace("⟨U+", "⟨U+27E8⟩U+"))


def unspelled(text: str) -> str:
    """Return the text that `spelled` stands for. Raise RoomError if it names a surrogate."""

    def character(found: re.Match[str]) -> str:
        number = int(found[1], 16)
        if 0xD800 <= number <= 0xDFFF:
            raise RoomError(f"{found[0]} is not a character. Remove it.")
        return chr(number)

    return _SPELLED.sub(character, text)
