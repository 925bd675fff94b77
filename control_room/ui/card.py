"""Draws a request's card as lines for the terminal. What the card says is decided in `cards`."""

from __future__ import annotations

from control_room.cards import summary
from control_room.cards.build import build_card
from control_room.cards.rows import card_rows
from control_room.cards.target import OnDisk, look_at_disk
from control_room.model import Json, Request
from control_room.ui.highlight import spans, wrapped
from control_room.ui.lines import Line, Span, paragraphs

OUTCOMES = {
    "allow": Span("✓ Approved ", "success"),
    "deny": Span("✗ Denied ", "error"),
    "withdrawn": Span("– Withdrawn ", "muted"),
}


def headline(request: Request) -> Line:
    """Return the line that says who wants what."""
    return spans(summary.headline(request))


def list_row(request: Request, edited: Json | None = None) -> Line:
    """Return one short line for a request. After an edit it names what was allowed."""
    return spans(summary.short_summary(request, edited))


def note(request: Request, width: int) -> list[Line]:
    """Return the lines that say what the request's CLI does with an edit or a reason."""
    return paragraphs(request.note, width, "muted") if request.note else []


def body(request: Request, width: int, on_disk: OnDisk | None = None) -> list[Line]:
    """Return the lines below the headline."""
    return wrapped(card_rows(build_card(request, on_disk)), width)


def body_with_disk(request: Request, width: int) -> list[Line]:
    """Return the body, with what the disk says about the request's files. This blocks."""
    return body(request, width, look_at_disk(request))
