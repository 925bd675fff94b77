"""Turns the emulator's styled text into runs that a page can draw without parsing. No I/O."""

from __future__ import annotations

import re

from control_room.model import Json

_PALETTE = re.compile(r"\x1b\]4;(\d+);rgb:(\w\w)/(\w\w)/(\w\w)\x1b\\")
_COMMANDS = re.compile(r"\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")
_PIECES = re.compile(r"\x1b\[([0-?]*)([@-~])|(\n)|([^\x00-\x1f]+)")
_MARKS = {
    "1": "bold", "2": "faint", "3": "italic", "4": "underline", "7": "inverse", "8": "hidden",
    "9": "struck",
}  # fmt: skip
_COLORS = {"38": "ink", "48": "paper"}


def runs(styled: str) -> list[list[tuple[str, Json]]]:
    """Return each row as runs of text and style.

    The emulator writes its palette first, and then one attribute to a sequence.
    """
    palette = {number: "#" + "".join(rgb) for number, *rgb in _PALETTE.findall(styled)}
    rows: list[list[tuple[str, Json]]] = [[]]
    style: Json = {}
    for parameters, final, newline, text in _PIECES.findall(_COMMANDS.sub("", styled)):
        if newline:
            rows.append([])
        elif text:
            rows[-1].append((text, style))
        elif final == "m":
            style = _changed(style, re.split("[;:]", parameters), palette)
    return rows


def _changed(style: Json, codes: list[str], palette: dict[str, str]) -> Json:
    match codes:
        case ["0" | ""]:
            return {}
        case [code, "5", number] if code in _COLORS:
            return style | {_COLORS[code]: palette.get(number)}
        case [code, "2", *rgb] if code in _COLORS:
            return style | {_COLORS[code]: f"rgb({' '.join(rgb)})"}
        case [code, *_] if code in _MARKS:
            return style | {_MARKS[code]: True}
    return style
