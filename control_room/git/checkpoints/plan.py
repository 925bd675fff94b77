"""Works out what reversing some changes would do, and what stands in its way. No I/O."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal

Part = Literal["files", "index", "refs"]
PARTS: tuple[Part, ...] = ("files", "index", "refs")
ABSENT = ""
"""The value of a file, an index entry or a ref that does not exist."""

Values = dict[Part, dict[str, str]]
"""What each name holds. A file holds `MODE ID`, and a ref an id or the name of a branch."""
Changed = dict[str, tuple[str, str]]
"""The old and the new value, by name."""
Changes = dict[Part, Changed]


def no_changes() -> Changes:
    return {part: {} for part in PARTS}


def reverse(steps: Sequence[Changes], current: Values) -> tuple[Changes, list[str]]:
    """Return the changes that take back some steps, and the names that have changed since.

    The steps come oldest first. A name that already has its oldest value is in neither result.
    """
    plan = no_changes()
    changed_since: set[str] = set()
    for part in PARTS:
        wanted: dict[str, str] = {}
        disturbed: set[str] = set()
        for step in reversed(steps):
            for name, (old, new) in step[part].items():
                if wanted.get(name, current[part].get(name, ABSENT)) not in (old, new):
                    disturbed.add(name)
                wanted[name] = old
        for name, value in wanted.items():
            present = current[part].get(name, ABSENT)
            if present != value:
                plan[part][name] = (present, value)
        changed_since |= disturbed & plan[part].keys()
    return plan, sorted(changed_since)


def combine(first: Changes, second: Changes) -> Changes:
    """Return the changes that lead from before `first` to after `second`."""
    both = {part: dict(first[part]) for part in PARTS}
    for part in PARTS:
        for name, (old, new) in second[part].items():
            oldest, _ = first[part].get(name, (old, new))
            both[part][name] = (oldest, new)
    return both


def differing(pairs: Mapping[str, tuple[str, str]]) -> Changed:
    return {name: (old, new) for name, (old, new) in pairs.items() if old != new}


def is_within(path: str, places: frozenset[str]) -> bool:
    """Return whether a path is one of the places, or lies below one that ends in a slash."""
    folders = (path[: at + 1] for at, character in enumerate(path) if character == "/")
    return path in places or any(folder in places for folder in folders)
