"""Prints a room's answers. Text from agents is shown as text, never run as escape codes."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any

from control_room.base.text import clean, visible

_MOST_FITTED = 50_000
"""The characters in a table whose columns are fitted to the terminal, which is slow."""
_WIDEST_PADDED = 60


class ProgressLine:
    """Says on standard error what a long command is doing. A quick one says nothing."""

    def __init__(self) -> None:
        self._rewrites = sys.stderr.isatty()
        self._due = time.monotonic() + 0.5
        self._shown = False

    def show(self, text: str) -> None:
        if time.monotonic() < self._due:
            return
        self._due, self._shown = time.monotonic() + (0.1 if self._rewrites else 2), True
        line = f"\r{text}\x1b[K" if self._rewrites else f"{text}\n"
        print(line, end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._shown and self._rewrites:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def report(value: object, as_json: bool, text: str) -> None:
    """Print a command's result: as JSON for a program, or as text for a person."""
    if as_json:
        print_json(value)
    else:
        print(clean(text))


def report_table(
    value: object,
    as_json: bool,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    empty: str,
) -> None:
    if as_json:
        print_json(value)
    else:
        print_table(header, rows, empty)


def print_json(value: object) -> None:
    print(json.dumps(value), flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> None:
    cells = [["" if cell is None else visible(str(cell)) for cell in row] for row in rows]
    if not cells:
        print(empty)
    elif sum(len(cell) for row in cells for cell in row) > _MOST_FITTED:
        _print_padded([list(header), *cells])
    else:
        _print_fitted(header, cells)


def _print_padded(rows: list[list[str]]) -> None:
    """Print columns without wrapping them. A cell's further lines stay under its column."""
    from rich.cells import cell_len

    *leading, _ = zip(*rows, strict=True)
    widths = [min(_WIDEST_PADDED, max(map(cell_len, set(column)))) for column in leading]
    for row in rows:
        for *first, last in zip_longest(*(cell.split("\n") for cell in row), fillvalue=""):
            padded = (c + " " * (w - cell_len(c)) for c, w in zip(first, widths, strict=True))
            print("  ".join([*padded, last]).rstrip())


def _print_fitted(header: Sequence[str], rows: list[list[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(name, overflow="fold") for name in header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def warn_of_stale(records: list[dict[str, Any]], as_json: bool) -> None:
    """Say which linked rooms' requests or items in a table take no answer."""
    rooms = sorted({record["room"] for record in records if record.get("stale")})
    for room in () if as_json else rooms:
        print(f"The link to {room} is down, so what comes from there takes no answer for now.")
