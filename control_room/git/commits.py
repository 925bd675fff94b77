"""Lists the commits that a checkout has gained."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from control_room.base.text import excerpt
from control_room.git.run import git, printable

MOST_COMMITS = 50


def made_since(folder: Path, base: str, others: Sequence[str]) -> list[str]:
    """Return the latest commits after `base`, oldest first, each as a short hash and a subject.

    Merges and what they brought in are left out, and so is the history of the `others`.
    """
    excluded = [f"^{commit}" for commit in (base, *others)]
    options = ("--first-parent", "--no-merges", "--ignore-missing", "--reverse", "--format=%h %s")
    listed = git(folder, "log", *options, f"-n{MOST_COMMITS}", "HEAD", *excluded, "--")
    return [excerpt(printable(line), 120) for line in listed.split("\n") if line]
