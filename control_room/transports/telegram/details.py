"""Draws a card's blocks as plain text. No block is left out, and nothing in it is invisible.

Only our own labels start in the first column, so no value can pass for another field.
"""

from __future__ import annotations

import json

from control_room.base.text import visible
from control_room.cards.blocks import (
    NO_INPUT,
    Block,
    Card,
    Command,
    Diff,
    Field,
    Note,
    Patch,
    Plan,
    Question,
    Target,
)


def describe(card: Card) -> str:
    """Return the card's warnings and whole input. Questions are numbered, as their buttons are."""
    lines: list[str] = []
    number = 0
    for block in (*card.warnings, *card.blocks, *card.fields):
        if isinstance(block, Question):
            number += 1
        lines += _block(block, number)
    return "\n".join(lines) or NO_INPUT


def one_line(text: str) -> str:
    """Return text with every invisible character spelled out, newlines too."""
    return visible(text).replace("\n", "⟨U+000A⟩")


def _block(block: Block, question_number: int) -> list[str]:
    match block:
        case Note(text):
            return [one_line(text)]
        case Command(text):
            first, *more = visible(text).split("\n")
            return [f"$ {first}", *(f"  {line}" for line in more)]
        case Patch(text):
            return ["patch:", *_marked("  ", text)]
        case Plan(text):
            return _field(Field("plan", text))
        case Target(key, path):
            return _field(Field(key, path))
        case Diff(old, new, whole_file):
            # A file's old content stays on this machine.
            removed = [] if whole_file else _marked("- ", old)
            return removed + _marked("+ ", new)
        case Field():
            return _field(block)
        case Question():
            return _question(block, question_number)


def _question(question: Question, number: int) -> list[str]:
    caption = f" ({question.caption})" if question.caption else ""
    lines = [one_line(f"{number}. {question.text}{caption}")]
    lines += [f"  {line}" for field in question.fields for line in _field(field)]
    for option in question.options:
        about = ": ".join(filter(None, (option.label, option.description)))
        lines.append(f"  • {one_line(about)}")
        lines += [f"    {line}" for field in option.fields for line in _field(field)]
    return lines


def _field(field: Field) -> list[str]:
    name, text = field.name, field.text
    label = name if name.isidentifier() and name.isascii() else json.dumps(name)
    if "\n" in text:
        return [f"{label}:", *_marked("  ", text)]
    return [f"{label}: {visible(text)}"]


def _marked(mark: str, text: str) -> list[str]:
    return [mark + line for line in visible(text).split("\n")]
