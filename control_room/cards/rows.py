"""Turns a card into a limited number of styled rows, which the terminal and the page both draw."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial

from control_room.cards import highlight
from control_room.cards.blocks import (
    NO_INPUT,
    Block,
    Card,
    Command,
    Diff,
    Field,
    Note,
    Option,
    Patch,
    Plan,
    Question,
    Target,
)
from control_room.cards.size_limit import SizeLimit
from control_room.cards.styled import CONTINUED, Row, revealed

_OPTION_INDENT = "   "


def card_rows(card: Card) -> list[Row]:
    """Return the rows below a card's headline. If it is too long for them, the first says so."""
    limit = SizeLimit()
    # Warnings and notes are counted first, so that a huge input cannot crowd them out.
    warnings = _rows(card.warnings, limit, "warning")
    notes = _rows(card.notes, limit, "note")
    main = _rows(card.blocks, limit, "part")
    details = _rows(card.fields, limit, "field") + notes
    if main and details:
        main.append(Row([]))
    return limit.warning() + warnings + main + details or [Row([(NO_INPUT, "muted")])]


def block_rows(blocks: Collection[Block], limit: SizeLimit | None = None) -> list[Row]:
    """Return the rows of some of a card's blocks."""
    return _rows(blocks, limit or SizeLimit(), "part")


def _rows(blocks: Collection[Block], limit: SizeLimit, noun: str) -> list[Row]:
    rows: list[Row] = []
    for block in limit.each(blocks, noun, rows):
        rows += _block(block, limit)
    return rows


def _block(block: Block, limit: SizeLimit) -> list[Row]:
    match block:
        case Note(text, tone):
            return limit.rows(text, partial(_one_row, tone))
        case Target(_, path):
            return limit.rows(path, partial(_one_row, "bold"))
        case Command(text):
            return limit.rows(text, highlight.command_rows)
        case Patch(text):
            return limit.rows(text, highlight.patch_rows)
        case Plan(text):
            return limit.rows(text, _plan)
        case Diff():
            return highlight.diff_rows(block, limit)
        case Field(name, value):
            label = f"{name}: "
            style = "warning bold" if value is True else ""
            return limit.rows(label + block.text, partial(_field, len(label), style))
        case Question():
            return _question(block, limit)


def _one_row(style: str, text: str) -> list[Row]:
    return [Row(revealed(text, style))]


def _plan(text: str) -> list[Row]:
    lines = text.split("\n")
    return [Row(revealed(line, "bold" if line.startswith("#") else "")) for line in lines]


def _field(label_length: int, style: str, whole: str) -> list[Row]:
    label = revealed(whole[:label_length], "muted")
    text = whole[label_length:]
    if "\n" not in text:
        return [Row(label + revealed(text, style), (), [("  ", "")])]
    lines = text.split("\n")
    return [Row(label), *(Row(revealed(line), [("  ", "")], [CONTINUED]) for line in lines)]


def _question(question: Question, limit: SizeLimit) -> list[Row]:
    def bold_lines(text: str) -> list[Row]:
        return [Row(revealed(line, "bold")) for line in text.split("\n")]

    rows = limit.rows(question.caption, partial(_one_row, "info")) if question.caption else []
    rows += limit.rows(question.text, bold_lines)
    rows += _rows(question.fields, limit, "field")
    for option in limit.each(question.options, "option", rows):
        rows += _option(option, limit)
    return rows


def _option(option: Option, limit: SizeLimit) -> list[Row]:
    indent = (_OPTION_INDENT, "")

    def first_row(text: str) -> list[Row]:
        split = len(option.label)
        line = revealed(text[:split]) + revealed(text[split:], "muted")
        return [Row(line, [(" • ", "accent")], [indent])]

    rows = limit.rows(f"{option.label}  {option.description}", first_row)
    for row in _rows(option.fields, limit, "field"):
        rows.append(Row(row.text, [indent, *row.prefix], [indent, *row.wrap_prefix]))
    return rows
