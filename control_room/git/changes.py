"""What differs in a checkout from where its agent started, new files included."""

from __future__ import annotations

import contextlib
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from control_room.git.run import ask, git
from control_room.model import FileChange

MOST_SHOWN = 1 << 18
"""Characters of one file's diff."""
_PLAIN = ("--no-color", "--no-ext-diff", "--no-textconv", "--no-renames", "--submodule=short")
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


class DiffLine(NamedTuple):
    text: str
    number: int | None
    """In the new file, or for a removed line in the old one. None for a heading."""


def start_of(folder: Path, base: str, project_head: str) -> str:
    """What the agent has merged in from the project since, or had merged there, is not its own."""
    shared = ask(folder, "merge-base", "HEAD", project_head)
    moved_on = shared and ask(folder, "merge-base", "--is-ancestor", base, shared) is not None
    return shared if shared and moved_on else base


def names(folder: Path, start: str) -> list[str]:
    with _with_new_files(folder) as env:
        listed = git(folder, "diff", *_PLAIN, "--name-only", "-z", start, env=env)
    return listed.split("\0")[:-1]


def files(folder: Path, start: str) -> list[FileChange]:
    with _with_new_files(folder) as env:
        said = git(folder, "diff", *_PLAIN, "--numstat", "--patch", "-z", start, env=env)
    counts, _, patch = said.partition("\0\0")
    patches: list[tuple[str, str]] = []
    for section in re.split(r"(?m)^(?=diff --git )", patch)[1:]:
        heading = section.partition("\n")[0]
        if patches and patches[-1][0] == heading:  # A file that became a link has two.
            section = patches.pop()[1] + section
        patches.append((heading, section))
    found = []
    for entry, (_, text) in zip(filter(None, counts.split("\0")), patches, strict=False):
        added, removed, path = entry.split("\t", 2)
        if (excess := len(text) - MOST_SHOWN) > 0:
            text = f"{text[:MOST_SHOWN]}\n\\ {excess:,} more characters are not shown\n"
        found.append(
            FileChange(path, int(added.strip("-") or 0), int(removed.strip("-") or 0), text)
        )
    return found


def numbered(patch: str) -> list[DiffLine]:
    found, old, new, in_hunk = [], 0, 0, False
    for line in patch.removesuffix("\n").split("\n"):
        if hunk := _HUNK.match(line):
            old, new, in_hunk = int(hunk[1]), int(hunk[2]), True
        if in_hunk and line[:1] in ("+", "-", " "):
            found.append(DiffLine(line, old if line[0] == "-" else new))
            old, new = old + (line[0] != "+"), new + (line[0] != "-")
        elif in_hunk or not line.startswith(("diff ", "index ", "--- ", "+++ ")):
            found.append(DiffLine(line, None))
    return found


@contextlib.contextmanager
def _with_new_files(folder: Path) -> Iterator[dict[str, str]]:
    """A copy of the index that knows the untracked files. The agent's own is not touched."""
    with tempfile.TemporaryDirectory() as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}
        index = folder / git(folder, "rev-parse", "--git-path", "index").strip()
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(index, env["GIT_INDEX_FILE"])
        git(folder, "add", "--intent-to-add", "--", ":/", env=env)
        yield env
