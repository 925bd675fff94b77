"""Reads the manual's table of what each CLI can do."""

from itertools import takewhile
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "agents.md"


def read_table():
    """Return each line's cells by its title, and then by the column's name in lower case."""
    section = PAGE.read_text().partition("\n## What each CLI can do\n")[2]
    lines = takewhile(bool, section[section.index("| CLI |") :].splitlines())
    (_, *columns), _, *rows = ([c.strip() for c in line.strip("|").split("|")] for line in lines)
    return {title: dict(zip(map(str.lower, columns), cells, strict=True)) for title, *cells in rows}
