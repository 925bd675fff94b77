"""Compiles a regular expression at its first use, since some take milliseconds and are rare."""

from __future__ import annotations

import re
from typing import Any, cast


class _Uncompiled:
    def __init__(self, text: str, flags: int) -> None:
        self._arguments = text, flags

    def __getattr__(self, name: str) -> Any:
        found = getattr(re.compile(*self._arguments), name)
        setattr(self, name, found)
        return found


def lazy_pattern(text: str, flags: int = 0) -> re.Pattern[str]:
    """Return an object with the methods of `re.compile(text, flags)`."""
    return cast("re.Pattern[str]", _Uncompiled(text, flags))
