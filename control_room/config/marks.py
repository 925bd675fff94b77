"""Annotations that tell the reader how to treat a setting."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated


@dataclass(frozen=True)
class Check:
    """Marks a text setting with a function that returns it tidied, or raises ValueError."""

    tidy: Callable[[str], str]


class Literally:
    """Marks a setting in which `${VAR}` is not expanded."""


@dataclass(frozen=True)
class Rest:
    """Marks the setting that takes all unknown keys, provided that the key `given` is there."""

    given: str


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"this is no regular expression ({error}). Example: '^> $'") from None
    return text


Pattern = Annotated[str, Check(_pattern), Literally]
