"""Gives a new worktree what `git worktree add` leaves out: submodules, hooks and ignored files."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from control_room.git.run import GitError, ask, entries, git
from control_room.git.state import checkout_of, some
from control_room.model import Worktree


def add(project: Path, tree: Worktree, patterns: Sequence[str]) -> list[str]:
    """Complete a worktree, and return a warning for each thing that it still lacks.

    `patterns` name the project's files to copy. Raises OSError if one cannot be copied.
    """
    top, checkout = Path(tree.top), checkout_of(project)
    warnings = _add_submodules(checkout, top)
    if checkout:
        _copy_ignored_hooks(checkout, top)
    for pattern in patterns:
        for source in project.glob(pattern):
            _copy(source, Path(tree.path, source.relative_to(project)))
    if checkout:
        warnings += _missing_hooks(checkout, top)
    return warnings


def _copy(source: Path, target: Path, *, follow_symlinks: bool = True) -> None:
    """Copy a file or a folder, unless the target exists."""
    if os.path.lexists(target):
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, symlinks=True)
    else:
        shutil.copy2(source, target, follow_symlinks=follow_symlinks)


def _add_submodules(checkout: Path | None, top: Path) -> list[str]:
    """Check out the submodules that the project has checked out."""
    staged = entries(top, "ls-files", "-z", "--stage")
    paths = [entry.partition("\t")[2] for entry in staged if entry.startswith("160000 ")]
    paths = [path for path in paths if (top / path).is_dir()]  # Not outside a sparse checkout.
    empty = [path for path in paths if not (top / path / ".git").exists()]
    wanted = [path for path in empty if checkout and (checkout / path / ".git").exists()]
    warnings = []
    for path in wanted:
        try:
            update = ("submodule", "--quiet", "update", "--init", "--recursive", "--checkout")
            git(top, *update, "--", f":(literal){path}")
        except GitError as error:
            warnings.append(f"The submodule {some([path])} is not checked out. {error}")
    unwanted = [path for path in empty if path not in wanted]
    if unwanted:
        warnings.append(
            f"These submodules are empty, as they are in the project: {some(unwanted)}. "
            "To fill them, run `git submodule update --init` there."
        )
    return warnings


def _hooks_folder(top: Path) -> Path:
    return top / git(top, "rev-parse", "--git-path", "hooks").removesuffix("\n")


def _copy_ignored_hooks(checkout: Path, top: Path) -> None:
    """Copy the ignored files under a relative `core.hooksPath`, such as husky's `.husky/_`."""
    setting = ask(checkout, "config", "--type=path", "core.hooksPath")
    if not setting or Path(setting).is_absolute() or ".." in Path(setting).parts:
        return
    ignored = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard")
    for path in entries(checkout, *ignored, "--", f":(literal){setting}"):
        _copy(checkout / path, top / path, follow_symlinks=False)


def _missing_hooks(checkout: Path, top: Path) -> list[str]:
    there = _hooks_folder(top)
    missing = [
        hook.name
        for hook in sorted(_hooks_folder(checkout).glob("*"))
        if hook.is_file()
        and not hook.suffix
        and os.access(hook, os.X_OK)
        and not os.path.lexists(there / hook.name)
    ]
    if not missing:
        return []
    return [
        f"These git hooks will not run, because {there} lacks them: {some(missing)}. "
        "Commit them, or make core.hooksPath an absolute path."
    ]
