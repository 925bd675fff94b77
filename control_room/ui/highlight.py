"""Turns the styled text of `cards` into the terminal's lines."""

from __future__ import annotations

from collections.abc import Iterable

from control_room.cards import styled
from control_room.cards.styled import Piece, Row
from control_room.ui.lines import Line, Span, wrap


def spans(pieces: Iterable[Piece]) -> Line:
    """Return styled text as one line."""
    return [Span(text, style) for text, style in pieces]


def revealed(text: str, style: str = "") -> Line:
    """Return exact text on one line, with invisible characters spelled out and newlines as ↵."""
    return spans(styled.revealed(text, style))


def wrapped(rows: Iterable[Row], width: int) -> list[Line]:
    """Return rows as lines of at most `width` cells."""
    lines: list[Line] = []
    for row in rows:
        lines += wrap(spans(row.text), width, spans(row.prefix), spans(row.wrap_prefix))
    return lines
