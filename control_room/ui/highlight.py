"""Colour for commands and diffs. Each character is made visible, or said to be missing."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import partial

from control_room.base.text import visible
from control_room.ui.allowance import Allowance
from control_room.ui.lines import Line, Span, count, wrap

_CONTEXT = 3
_MOST_COMPARED = 1500
"""Comparing takes quadratic time at worst. Longer changes show as all removed, then all added."""

_REVEALED = re.compile(r"(⟨U\+[0-9A-F]+⟩|\n)")
# This only picks colours. Nothing is dimmed, so a misreading cannot hide a part of the command.
_SHELL = re.compile(
    r"""(?P<string>'[^']*'|"(?:[^"\\]|\\.)*")
      | (?P<operator>\$\(|[|&;()`\n]+)
      | (?P<redirect>\d?[<>]+&?)
      | (?P<variable>\$\{?\w+\}?)
      | (?P<space>[^\S\n]+)
      | (?P<word>(?:[^\s|&;()`<>'"$\\]|\\.)+)
      | (?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)
_SHELL_STYLES = {
    "string": "success",
    "operator": "warning bold",
    "redirect": "warning bold",
    "variable": "special",
}
_WRAPPED = Span("↪ ", "muted")


def revealed(text: str, style: str = "") -> Line:
    """Return exact text on one line, with invisible characters spelled out and newlines as ↵."""
    line: Line = []
    for number, part in enumerate(_REVEALED.split(visible(text))):
        if part == "\n":
            line.append(Span("↵ ", "info"))
        elif part:
            line.append(Span(part, "alarm" if number % 2 else style))
    return line


def exact(text: str, width: int, style: str = "") -> list[Line]:
    lines = text.split("\n")
    return [
        r for line in lines for r in wrap(revealed(line, style), width, [Span("  ")], [_WRAPPED])
    ]


def command(text: str, width: int) -> list[Line]:
    lines: list[Line] = [[]]
    at_start = True
    for token in _SHELL.finditer(text):
        kind = token.lastgroup or ""
        style = _SHELL_STYLES.get(kind, "")
        if kind == "word":
            style = "accent bold" if at_start else "info" if token[0].startswith("-") else ""
        at_start = kind == "operator" or (at_start and (kind == "space" or "=" in token[0]))
        first, *others = token[0].split("\n")
        lines[-1] += revealed(first, style)
        lines += [revealed(other, style) for other in others]
    return [
        row
        for n, line in enumerate(lines)
        for row in wrap(line, width, [Span("  " if n else "$ ", "muted")], [_WRAPPED])
    ]


def diff(old: str, new: str, allowance: Allowance, *, whole_file: bool = False) -> list[Line]:
    """In a whole file, lines are numbered and long unchanged stretches are folded."""
    before, after = _split(old), _split(new)
    digits = len(str(max(len(before), len(after)))) if whole_file else 0
    # A final newline is worth a mention only where it is part of the change.
    mark_end = bool(old and new) and old.endswith("\n") != new.endswith("\n")
    rows: list[Line] = []

    def marked(sign: str, style: str, start: int, is_open: bool, text: str) -> list[Line]:
        """Lay out lines from number `start`. With `is_open`, the last one has no newline."""
        lines = [revealed(line, style) for line in text.split("\n")]
        if is_open:
            lines[-1].append(Span(" (no newline)", "muted"))
        result: list[Line] = []
        for n, line in enumerate(lines, start + 1):
            number = f"{n:>{digits}} " if digits else ""
            first = [Span(number, "muted"), Span(f"{sign} ", style)]
            result += wrap(line, allowance.width, first, [Span(" " * len(number)), _WRAPPED])
        return result

    def add(sign: str, style: str, lines: list[str], start: int, end: int) -> None:
        if start < end:
            text = "".join(lines[start:end])
            lay_out = partial(marked, sign, style, start, mark_end and not text.endswith("\n"))
            rows.extend(allowance.rows(text.removesuffix("\n"), lay_out))

    for same, a, a_end, b, b_end in allowance.each(list(_changes(before, after)), "part", rows):
        if not same:
            add("-", "removed", before, a, a_end)
            add("+", "added", after, b, b_end)
            continue
        head = b + _CONTEXT * (a > 0 or b > 0)
        tail = b_end - _CONTEXT * (b_end < len(after) or a_end < len(before))
        if whole_file and tail - head > 1:
            add(" ", "", after, b, head)
            rows.append([Span(f"⋯ {count(tail - head, 'unchanged line')}", "muted")])
            b = tail
        add(" ", "", after, b, b_end)
    return rows


def patch(text: str, width: int) -> list[Line]:
    """Text that is a diff already."""
    rows: list[Line] = []
    for line in text.split("\n"):
        style = {"+": "added", "-": "removed", "@": "info"}.get(line[:1], "")
        if line.startswith("*** "):
            style = "muted" if line.endswith(" Patch") else "bold"
        rows += wrap(revealed(line, style), width, (), [_WRAPPED])
    return rows


def _split(text: str) -> list[str]:
    return list(io.StringIO(text, newline="\n"))


def _changes(a: list[str], b: list[str]) -> Iterator[tuple[bool, int, int, int, int]]:
    """Stretches of both texts, each with whether it is the same in both."""
    most = min(len(a), len(b))
    head = next((n for n in range(most) if a[n] != b[n]), most)
    tail = next((n for n in range(most - head) if a[-1 - n] != b[-1 - n]), most - head)
    a_end, b_end = len(a) - tail, len(b) - tail
    if head:
        yield True, 0, head, 0, head
    if max(a_end, b_end) - head > _MOST_COMPARED:
        yield False, head, a_end, head, b_end
    else:
        for tag, i, j, k, m in SequenceMatcher(None, a[head:a_end], b[head:b_end]).get_opcodes():
            yield tag == "equal", head + i, head + j, head + k, head + m
    if tail:
        yield True, a_end, len(a), b_end, len(b)
