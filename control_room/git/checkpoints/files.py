"""Writes saved files back into a checkout, each in one step and never through a link."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from control_room.git.checkpoints.plan import Changed

DRAFT_NAME = ".control-room-undo"
"""The file at the top of a checkout that each content is written to, before it is moved."""
_LINK, _EXECUTABLE = "120000", "100755"


def in_the_way(top: Path, changed: Changed) -> list[str]:
    """Return the files that would stay where a file or its folder has to be written."""
    removed = {top / path for path, (_, new) in changed.items() if not new}
    found: set[Path] = set()
    for path in (path for path, (_, new) in changed.items() if new):
        folders = (top / folder for folder in reversed(Path(path).parents[:-1]))
        other = next((folder for folder in folders if not _is_folder(folder)), None)
        if other is None:
            found.update(_files_below(top / path))
        elif os.path.lexists(other):
            found.add(other)
    return sorted(str(file.relative_to(top)) for file in found - removed)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _files_below(folder: Path) -> Iterator[Path]:
    if _is_folder(folder):
        for child in folder.iterdir():
            yield from _files_below(child) if _is_folder(child) else [child]


def remove(top: Path, path: str) -> None:
    """Remove a file, and the folders that this leaves empty."""
    (top / path).unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # The first folder that holds something ends it.
        for folder in Path(path).parents[:-1]:
            (top / folder).rmdir()


def write(top: Path, path: str, mode: str, content: bytes) -> None:
    """Put a file or a link in place. A file that is replaced passes on who may read it."""
    target, draft = top / path, top / DRAFT_NAME
    for folder in reversed(Path(path).parents[:-1]):
        if not _is_folder(top / folder):
            (top / folder).mkdir()
    if _is_folder(target):
        for empty, _, _ in os.walk(target, topdown=False):
            Path(empty).rmdir()
    draft.unlink(missing_ok=True)
    if mode == _LINK:
        draft.symlink_to(os.fsdecode(content))
    else:
        with draft.open("xb") as file:
            model = target if target.is_file() and not target.is_symlink() else draft
            allowed = stat.S_IMODE(model.stat().st_mode) & 0o666
            if mode == _EXECUTABLE:
                allowed |= (allowed & 0o444) >> 2
            os.fchmod(file.fileno(), allowed)
            file.write(content)
    draft.replace(target)
