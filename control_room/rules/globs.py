"""Finds the files that a shell glob matches, with a bound on the work."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from itertools import islice

Lister = Callable[[str], list[str]]
"""Returns the names in a folder, or none if it cannot be read."""

MAX_NAMES = 5_000
_WILD = re.compile(r"[*?\[]")


def list_folder(path: str) -> list[str]:
    """Return the names in a folder. One more than MAX_NAMES shows that there are too many."""
    try:
        with os.scandir(path) as entries:
            return [entry.name for entry in islice(entries, MAX_NAMES + 1)]
    except OSError:
        return []


def is_glob(text: str) -> bool:
    return _WILD.search(text) is not None


def matches_name(glob: str, name: str) -> bool:
    """Return whether a glob may match a name. Only a dot or a bracket matches a leading dot."""
    if name.startswith(".") and not glob.startswith((".", "[")):
        return False
    # Shells differ on what brackets mean, so they stand for anything.
    if "]" in glob.partition("[")[2]:
        glob = f"{glob.partition('[')[0]}*{glob.rpartition(']')[2]}"
    return fnmatchcase(name.casefold(), glob.casefold())


def may_climb(glob: str) -> bool:
    """Return whether a wildcard may stand for `..`, or `..` follows one."""
    parts = glob.split("/")
    first = next((at for at, part in enumerate(parts) if is_glob(part)), len(parts))
    return any(part.startswith(".") and matches_name(part, "..") for part in parts[first:])


class Expander:
    """Expands the globs of one call, which share a budget of names to look at."""

    def __init__(self, lister: Lister) -> None:
        self._lister = lister
        self._left = MAX_NAMES
        self._known: dict[tuple[str, str], list[str] | None] = {}

    def expand(self, folder: str, glob: str) -> list[str] | None:
        """Return the paths that a glob matches in a folder, or None if that is too much work."""
        if (folder, glob) not in self._known:
            self._known[folder, glob] = self._expand(folder, glob)
        return self._known[folder, glob]

    def _expand(self, folder: str, glob: str) -> list[str] | None:
        paths = [folder]
        for part in filter(None, glob.split("/")):
            found = []
            for path in paths:
                names = self._lister(path) if is_glob(part) else [part]
                self._left -= len(names) + 1
                if self._left < 0:
                    return None
                found += [posixpath.join(path, n) for n in names if matches_name(part, n)]
            paths = found
        return paths
