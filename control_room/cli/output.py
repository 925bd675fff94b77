"""Printing what a room says. Text from agents is shown as text, never run as escape codes."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Sequence

from control_room.text import clean, visible


def report(value: object, as_json: bool, text: str) -> None:
    """A command's result, for a program or for a person."""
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
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(name, overflow="fold") for name in header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text("" if cell is None else visible(str(cell))) for cell in row))
    if not table.row_count:
        print(empty)
        return
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))
