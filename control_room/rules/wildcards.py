"""Matches `*` without backtracking, since the text comes from agents and may be huge."""

from __future__ import annotations

import re
from collections.abc import Sequence

Pieces = tuple[str, ...]
"""The literal texts around a pattern's wildcards: `a*b` is `("a", "b")`."""

_SPECIAL = re.compile(r"""([\\*(),;|"`$\u201c\u201d]|^['!^\u2018]|(?<= )[.~])""")
_SPACE_AFTER_DOTTED = re.compile(r"(\.\w+) ")


def split(pattern: str) -> Pieces:
    """Cut a pattern at each `*`. A backslash makes the next character literal."""
    pieces = [""]
    for token in re.findall(r"\\.|.", pattern, re.DOTALL):
        if token == "*":
            pieces.append("")
        else:
            pieces[-1] += token[-1]
    return tuple(pieces)


def escape(text: str) -> str:
    """Return a path as a pattern for itself, with no sign that looks like a wildcard or typo."""
    return _SPACE_AFTER_DOTTED.sub(r"\1\\ ", _SPECIAL.sub(r"\\\1", text))


def fits(pieces: Sequence[str], text: str) -> bool:
    """Return whether a text matches the pattern that these pieces were split from."""
    if len(pieces) == 1:
        return text == pieces[0]
    at, end = len(pieces[0]), len(text) - len(pieces[-1])
    if at > end or not text.startswith(pieces[0]) or not text.endswith(pieces[-1]):
        return False
    for piece in pieces[1:-1]:
        at = text.find(piece, at, end)
        if at < 0:
            return False
        at += len(piece)
    return True
