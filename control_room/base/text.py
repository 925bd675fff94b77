"""Keeps text from agents and users harmless, on its way to a terminal or to a person."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_NOT_PLAIN = re.compile(r"[^\n -~][^\n]{0,1000}")
"""A stretch of a line that starts with something other than printable ASCII."""
# Letters, marks and symbols that draw nothing, which their Unicode category does not reveal.
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    r"\U000e0100-\U000e01ef]"
)


def clean(text: str) -> str:
    """Drop escape sequences and control characters. Newlines and tabs stay."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _CONTROLS.sub("", _ESCAPES.sub("", text))


def visible(text: str) -> str:
    """Spell out each control or invisible character but the newline, as in `⟨U+202E⟩`."""
    return _NOT_PLAIN.sub(_reveal_stretch, text)


def _reveal_stretch(found: re.Match[str]) -> str:
    stretch = found[0]
    if stretch.isprintable() and not _BLANK.search(stretch):
        return stretch
    return "".join(map(_reveal, stretch))


@lru_cache(maxsize=1024)
def _reveal(char: str) -> str:
    if char == " ":
        return char
    if char == "\t":
        return "⇥"
    if unicodedata.category(char)[0] in "CZ" or _BLANK.match(char):
        return f"⟨U+{ord(char):04X}⟩"
    return char


def excerpt(text: str, width: int = 60) -> str:
    """Return the start of a text, on one line."""
    line = " ".join(clean(text[: width * 8]).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def count(number: int, noun: str) -> str:
    """Return a number with its noun, as in "1 line" or "1,200 lines"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return ` Did you mean X?` if one of the choices is close to the word, or else nothing."""
    from difflib import get_close_matches

    known = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word.casefold(), known)
    close.sort(key=lambda choice: sorted(choice) != sorted(word.casefold()))  # Swapped letters.
    return f" Did you mean {known[close[0]]}?" if close else ""


def decode(data: bytes) -> str:
    """Read a file as editors save it: UTF-8, UTF-16 or UTF-32 by its mark, else Windows-1252.

    Raises ValueError for what is not text.
    """
    if data.startswith((b"\xff\xfe\0\0", b"\0\0\xfe\xff")):
        text = data.decode("utf-32")
    elif data.startswith((b"\xff\xfe", b"\xfe\xff")):
        text = data.decode("utf-16")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252")
    if "\0" in text:
        raise ValueError("it holds NUL bytes")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def encoding_doubt(data: bytes) -> str | None:
    """Return a warning that names the first bad byte, if `decode` takes data for Windows-1252."""
    try:
        if not data.startswith((b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")):
            data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        return (
            f"The byte 0x{data[error.start]:02X} on line {line} is not UTF-8, so the whole text "
            "was read as Windows-1252. If that is wrong, write it as UTF-8."
        )
    return None
