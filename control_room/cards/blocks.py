"""Defines a card and its blocks. Their texts are raw: whoever draws them must make them visible."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Literal

from msgspec import Struct

from control_room.cards.styled import Styled
from control_room.model import Json

CardKind = Literal["call", "question", "plan"]
"""Decides which answers a surface offers."""
NO_INPUT = "No input."


class Note(Struct, frozen=True):
    """Holds one line of the room's own words, which is not part of the input."""

    text: str
    tone: Literal["muted", "info", "warning"] = "muted"


class Command(Struct, frozen=True):
    """Holds a shell line."""

    text: str


class Patch(Struct, frozen=True):
    """Holds text that the agent wrote as a diff."""

    text: str


class Plan(Struct, frozen=True):
    """Holds a plan, in Markdown."""

    text: str


class Target(Struct, frozen=True):
    """Holds the file that a call acts on, and the input's key for it."""

    key: str
    path: str


class Diff(Struct, frozen=True):
    """Holds a text and what replaces it."""

    old: str
    new: str
    whole_file: bool = False
    """If set, `old` came from the disk and not from the input, and must not go to a chat."""


class Field(Struct, frozen=True):
    """Holds a part of the input that no other block shows."""

    name: str
    value: object

    @property
    def text(self) -> str:
        """Return the value as it is if it is text, and as JSON if it is empty or anything else."""
        return self.value if isinstance(self.value, str) and self.value else as_json(self.value)


class Option(Struct, frozen=True):
    """Holds one answer that a question offers."""

    label: str
    description: str
    fields: tuple[Field, ...]
    """All its other input, such as a preview."""


class Question(Struct, frozen=True):
    """Holds one question that the operator can answer."""

    text: str
    caption: str
    """Its header, and how many options may be picked."""
    options: tuple[Option, ...]
    several: bool
    fields: tuple[Field, ...]

    def answer(self, picked: Collection[int], own_words: str) -> str:
        """Return the answer made of the picked options and one's own words, or "" for none."""
        parts = [option.label for index, option in enumerate(self.options) if index in picked]
        if own_words:
            parts.append(own_words)
        return ", ".join(parts if self.several else parts[-1:])


Block = Note | Command | Patch | Plan | Target | Diff | Field | Question


class Card(Struct, frozen=True):
    """Holds all that a person is told about a request."""

    kind: CardKind
    headline: Styled
    warnings: tuple[Note, ...]
    """What must be read before the input."""
    blocks: tuple[Block, ...]
    """The parts of the input that its tool shows in its own way."""
    fields: tuple[Field, ...]
    """All the rest of the input."""
    notes: tuple[Note, ...]
    """The circumstances, such as the folder and the reason for asking."""


def fields_of(input: Json) -> tuple[Field, ...]:
    """Return a block for each key of an input."""
    return tuple(Field(name, value) for name, value in input.items())


def as_json(value: object) -> str:
    """Return a value as indented JSON."""
    return json.dumps(value, indent=2, ensure_ascii=False)


def is_object_list(value: object) -> bool:
    """Return whether a value is a list of one or more JSON objects."""
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)
