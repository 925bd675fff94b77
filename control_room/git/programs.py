"""Decides which hooks and filters git may run for us, since a confined agent could write them.

Hooks run only in the commands that the user expects them in. In a folder that a confined agent can
write, filters are turned off too, apart from those of Git LFS and git-crypt.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

NO_HOOKS = ("-c", "core.hooksPath=/dev/null")
NO_FILTERS = "CONTROL_ROOM_NO_FILTERS"
"""A variable for a git directory of ours, whose attributes turn every filter off."""
KEEP_HOOKS = ("merge", "commit", "push", "worktree", "submodule", "config", "rev-parse")
"""The commands that get the user's own `core.hooksPath`. The last two only report it."""
RUN_FILTERS = (
    "status", "diff", "diff-index", "diff-files", "add", "update-index", "ls-files", "hash-object",
    "checkout-index", "read-tree", "write-tree", "restore", "checkout",
)  # fmt: skip
LIST_DRIVERS = (
    "config", "-z", "--get-regexp", r"^(filter\..*\.(clean|smudge|process)|merge\..*\.driver)$",
)  # fmt: skip
_READS_NO_CODE = re.compile(
    r"git-lfs (filter-process|(clean|smudge) -- %f|smudge --skip -- %f|filter-process --skip)"
    r'|"?(/usr(/local)?/bin/|/opt/homebrew/bin/)?git-crypt"? (clean|smudge)|true|cat|'
)

_confined: set[Path] = set()


def mark_confined(top: Path) -> None:
    """Record that a confined agent writes in a checkout, for as long as this process runs."""
    _confined.add(top.resolve())


def is_confined(folder: Path) -> bool:
    if not _confined:
        return False
    real = folder.resolve()
    return any(real.is_relative_to(top) or top.is_relative_to(real) for top in tuple(_confined))


def risky_drivers(listed: str) -> list[str]:
    """Return the keys in the output of `LIST_DRIVERS` whose commands may run a checkout's code."""
    settings = (entry.partition("\n") for entry in listed.split("\0") if entry)
    return [key for key, _, command in settings if not _READS_NO_CODE.fullmatch(command)]


def without_filters(keys: Iterable[str], env: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that turn these filters off, in git and in its submodules."""
    number = int(env.get("GIT_CONFIG_COUNT") or 0)
    added = {}
    for driver in {key.rpartition(".")[0] for key in keys if key.startswith("filter.")}:
        for name, value in (("clean", ""), ("smudge", ""), ("process", ""), ("required", "false")):
            added[f"GIT_CONFIG_KEY_{number}"] = f"{driver}.{name}"
            added[f"GIT_CONFIG_VALUE_{number}"] = value
            number += 1
    return added | {"GIT_CONFIG_COUNT": str(number)}
