"""Colours commands and diffs. Each character is made visible, or said to be missing."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import partial

from control_room.base.text import count
from control_room.cards.blocks import Diff
from control_room.cards.size_limit import SizeLimit
from control_room.cards.styled import CONTINUED, Row, Styled, revealed

_CONTEXT = 3
_MOST_COMPARED = 1500
"""Comparing takes quadratic time at worst. Longer changes show as all removed, then all added."""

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


def command_rows(text: str) -> list[Row]:
    """Return a shell line's rows, with its programs, options, strings and operators coloured."""
    lines: list[Styled] = [[]]
    expects_program = True
    for token in _SHELL.finditer(text):
        kind = token.lastgroup or ""
        style = _SHELL_STYLES.get(kind, "")
        if kind == "word" and expects_program:
            style = "accent bold"
        elif kind == "word" and token[0].startswith("-"):
            style = "info"
        precedes_program = kind == "space" or "=" in token[0]
        expects_program = kind == "operator" or (expects_program and precedes_program)
        first, *others = token[0].split("\n")
        lines[-1] += revealed(first, style)
        lines += [revealed(other, style) for other in others]
    return [
        Row(line, [("  " if n else "$ ", "muted")], [CONTINUED]) for n, line in enumerate(lines)
    ]


def diff_rows(diff: Diff, limit: SizeLimit) -> list[Row]:
    """Return a diff's rows. In a whole file, lines are numbered and unchanged stretches folded."""
    before, after = _split_lines(diff.old), _split_lines(diff.new)
    digits = len(str(max(len(before), len(after)))) if diff.whole_file else 0
    # A final newline is worth a mention only where it is part of the change.
    mark_end = bool(diff.old and diff.new) and diff.old.endswith("\n") != diff.new.endswith("\n")
    rows: list[Row] = []

    def marked(sign: str, style: str, start: int, lacks_newline: bool, text: str) -> list[Row]:
        """Return a text's lines with a sign, numbered from the line after `start`."""
        lines = [revealed(line, style) for line in text.split("\n")]
        if lacks_newline:
            lines[-1].append((" (no newline)", "muted"))
        result: list[Row] = []
        for n, line in enumerate(lines, start + 1):
            number = f"{n:>{digits}} " if digits else ""
            prefix = [(number, "muted"), (f"{sign} ", style)]
            result.append(Row(line, prefix, [(" " * len(number), ""), CONTINUED]))
        return result

    def add(sign: str, style: str, lines: list[str], start: int, end: int) -> None:
        if start < end:
            text = "".join(lines[start:end])
            to_rows = partial(marked, sign, style, start, mark_end and not text.endswith("\n"))
            rows.extend(limit.rows(text.removesuffix("\n"), to_rows))

    for same, a, a_end, b, b_end in limit.each(list(_changes(before, after)), "part", rows):
        if not same:
            add("-", "removed", before, a, a_end)
            add("+", "added", after, b, b_end)
            continue
        fold_start = b + _CONTEXT if a > 0 or b > 0 else b
        fold_end = b_end - _CONTEXT if b_end < len(after) or a_end < len(before) else b_end
        if diff.whole_file and fold_end - fold_start > 1:
            add(" ", "", after, b, fold_start)
            rows.append(Row([(f"⋯ {count(fold_end - fold_start, 'unchanged line')}", "muted")]))
            b = fold_end
        add(" ", "", after, b, b_end)
    return rows


def patch_rows(text: str) -> list[Row]:
    """Return the rows of a text that is a diff already."""
    rows: list[Row] = []
    for line in text.split("\n"):
        style = {"+": "added", "-": "removed", "@": "info"}.get(line[:1], "")
        if line.startswith("*** "):
            style = "muted" if line.endswith(" Patch") else "bold"
        rows.append(Row(revealed(line, style), (), [CONTINUED]))
    return rows


def _split_lines(text: str) -> list[str]:
    return list(io.StringIO(text, newline="\n"))


def _changes(a: list[str], b: list[str]) -> Iterator[tuple[bool, int, int, int, int]]:
    """Yield whether each stretch is unchanged, and its start and end in `a` and then in `b`."""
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
