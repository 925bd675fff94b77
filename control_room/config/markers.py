"""Defines the markers that tell the reader, and the schema, how to treat a setting."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import Annotated, get_args

from msgspec import Struct, structs

MAX_PATTERN = 2000


class Check(Struct, frozen=True):
    """Markers a text setting with a function that returns it tidied, or raises ValueError."""

    tidy: Callable[[str], str]
    outline: str | None = None
    """For the schema: a regular expression that all it accepts fits, in JavaScript too."""


class Literally:
    """Markers a setting in which `${VAR}` is not expanded."""


class TakesHash:
    """Markers a setting that a word such as `#dev` could be part of, so it is no sure comment."""


class TakesTilde:
    """Markers a setting in which `~` could be the home folder, so it is not surely no value."""


class Rest(Struct, frozen=True):
    """Markers the setting that takes all unknown keys, provided that the key `given` is there."""

    given: str


@cache
def keys_of(shape: type[Struct]) -> dict[str, structs.FieldInfo]:
    """Return the fields that a file can name."""
    rest, _ = rest_of(shape)
    return {field.name: field for field in structs.fields(shape) if field.name != rest}


@cache
def rest_of(shape: type[Struct]) -> tuple[str, str] | tuple[None, None]:
    """Return the field that is marked Rest, and the key that it needs."""
    for field in structs.fields(shape):
        for marker in get_args(field.type):
            if isinstance(marker, Rest):
                return field.name, marker.given
    return None, None


def _pattern(text: str) -> str:
    if len(text) > MAX_PATTERN:
        raise ValueError(f"this pattern is over {MAX_PATTERN:,} characters. Shorten it.")
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"this is no regular expression ({error}). Example: '^> $'") from None
    return text


Pattern = Annotated[str, Check(_pattern), Literally]
