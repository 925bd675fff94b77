"""Finds the work that exists only in a worktree, and so would be lost with it."""

from __future__ import annotations

import filecmp
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from control_room.git.run import GitFailed, entries, git, printable
from control_room.git.state import (
    checkout_of,
    commit_of,
    git_folder,
    operation_in_progress,
    registered_git_folder,
    scratch_index,
    uncommitted,
)
from control_room.model import Worktree

_LEFT_DETACHED = re.compile(r"^checkout: moving from ([0-9a-f]{40,64}) to ", re.MULTILINE)
_SUBMODULE_CHANGE = re.compile(r"^:\d+ 160000 \w+ (\w+)", re.MULTILINE)


def losses(project: Path, tree: Worktree, copied: Sequence[str] = ()) -> list[str]:
    """Return a line for each thing that removing the worktree and its branch would destroy.

    `copied` holds the patterns of the files that were copied in from the project.
    """
    top = Path(tree.top)
    private = registered_git_folder(project, top)
    found = []
    for checkout in _checkouts_in(top):
        found += _uncommitted_work(top, checkout)
    if top.exists():
        found += _edited_copies(project, tree, copied)
    tips = _tips(project, tree, private)
    others = ("--not", f"--exclude={tree.branch}", "--branches", "--remotes", "--tags")
    found += [f"unmerged: {line}" for line in _log(git_folder(project), tips, *others).values()]
    found += _nested_commits(project, tree, private, tips)
    return [printable(line) for line in dict.fromkeys(found)]


def nested_commits(project: Path, tree: Worktree) -> list[str]:
    """Return a line for each commit that only one of the worktree's submodules holds."""
    private = registered_git_folder(project, Path(tree.top))
    if private is None or not (private / "modules").exists():
        return []
    return _nested_commits(project, tree, private, _tips(project, tree, private))


# Files


def _checkouts_in(top: Path) -> Iterator[Path]:
    """Yield the worktree and each checkout inside it, whether git ignores it or not."""
    for folder, folders, files in os.walk(top):
        if ".git" in folders:
            folders.remove(".git")
            yield Path(folder)
        elif ".git" in files and Path(folder, ".git").lstat().st_size:  # uv leaves empty ones.
            yield Path(folder)


def _uncommitted_work(top: Path, checkout: Path) -> list[str]:
    prefix = "" if checkout == top else f"{checkout.relative_to(top)}/"
    try:
        with scratch_index(checkout) as env:
            _unhide_changes(checkout, env)
            found = [f"uncommitted: {prefix}{name}" for name in uncommitted(checkout, env)]
        operation = operation_in_progress(checkout)
    except GitFailed as error:
        return [f"unreadable: {checkout} ({error.said})"]
    if operation:
        found.append(f"unfinished: {operation} in {prefix or 'the worktree'}")
    return found


def _unhide_changes(checkout: Path, env: dict[str, str]) -> None:
    """Clear the marks in a scratch index that keep `git status` from seeing a file's changes."""
    listed = entries(checkout, "ls-files", "-z", "-v", env=env)
    marked = [entry[2:] for entry in listed if entry[0] in "hsS"]
    feed = "".join(f"{path}\0" for path in marked if os.path.lexists(checkout / path))
    if feed:
        for option in ("--no-assume-unchanged", "--no-skip-worktree"):
            update = ("update-index", "--no-split-index", option, "-z", "--stdin")
            git(checkout, *update, env=env, feed=feed)


def _edited_copies(project: Path, tree: Worktree, patterns: Sequence[str]) -> list[str]:
    """Return the ignored files that match the patterns, and differ from the project's."""
    folder = Path(tree.path)
    matches = {match for pattern in patterns for match in folder.glob(pattern)}
    if not matches:
        return []
    try:
        ignored = entries(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard")
    except GitFailed:
        return []  # The whole worktree is listed as unreadable.
    found = []
    for name in ignored:
        mine, original = folder / name, project / name
        if matches.isdisjoint([mine, *mine.parents]) or not mine.is_file():
            continue
        if not (original.is_file() and filecmp.cmp(mine, original)):
            found.append(f"differs from the project's copy: {name}")
    return found


# Commits


def _in_repository(repository: Path, *words: str, feed: Iterable[str] = ()) -> str:
    """Run git on a git folder, even if the checkout that it belongs to is gone."""
    env = {"GIT_DIR": str(repository), "GIT_WORK_TREE": str(repository)}
    return git(repository, *words, env=env, feed="".join(f"{line}\n" for line in feed))


def _log(repository: Path, tips: Iterable[str], *revisions: str) -> dict[str, str]:
    """Return a one-line description of each commit in a range, by its id."""
    options = ("--format=%H %h %s", "--encoding=UTF-8", "--ignore-missing", "--stdin")
    said = _in_repository(repository, "rev-list", *options, *revisions, "--", feed=tips)
    lines = (line.partition(" ") for line in said.split("\n"))
    return {commit: text for commit, _, text in lines if commit not in ("commit", "")}


def _detached_tips(repository: Path) -> list[str]:
    """Return HEAD, and each commit that was left behind while HEAD was detached."""
    try:
        now = _in_repository(repository, "rev-parse", "--verify", "-q", "HEAD").strip()
    except GitFailed:
        return []
    moves = _in_repository(repository, "log", "--walk-reflogs", "--format=%gs", "HEAD", "--")
    return [now, *_LEFT_DETACHED.findall(moves)]


def _tips(project: Path, tree: Worktree, private: Path | None) -> list[str]:
    """Return the commits that the worktree and its branch keep alive."""
    branch = commit_of(project, f"refs/heads/{tree.branch}")
    tips = [branch] if branch else []
    if private:
        own_refs = ("for-each-ref", "--format=%(objectname)", "refs/worktree")
        tips += _detached_tips(private) + _in_repository(private, *own_refs).split()
    return tips


def _nested_commits(
    project: Path, tree: Worktree, private: Path | None, tips: list[str]
) -> list[str]:
    """Return the commits of nested repositories that no remote has, nor the project's copy."""
    nested = list(_nested_repositories(project, Path(tree.top), private))
    if not nested:
        return []
    raw = ("log", "--format=", "--raw", "--no-abbrev", "-m", "--ignore-submodules=none")
    since_base = ("--ignore-missing", "--stdin", f"^{tree.base}", "--")
    history = _in_repository(git_folder(project), *raw, *since_base, feed=tips)
    pointed_at = _SUBMODULE_CHANGE.findall(history)
    found = []
    for name, repository, projects_copy in nested:
        try:
            starts = [*_detached_tips(repository), *pointed_at]
            commits = _log(repository, starts, "--all", "--not", "--remotes")
            kept = _kept_by(projects_copy, list(commits))
        except GitFailed as error:
            found.append(f"unreadable: {name} ({error.said})")
            continue
        found += [f"only in {name}: {text}" for id, text in commits.items() if id not in kept]
    return found


def _nested_repositories(
    project: Path, top: Path, private: Path | None
) -> Iterator[tuple[str, Path, Path | None]]:
    """Yield each nested repository's name, its git folder, and that of the project's copy."""
    checkout = checkout_of(project)

    def projects_copy(name: Path) -> Path | None:
        if checkout is None:
            return None
        places = (git_folder(checkout) / "modules" / name, checkout / name / ".git")
        return next((place for place in places if (place / "HEAD").exists()), None)

    holders = [private] if private else []
    for nested in _checkouts_in(top):
        if nested != top and (nested / ".git/HEAD").exists():
            name = nested.relative_to(top)
            holders.append(nested / ".git")
            yield str(name), nested / ".git", projects_copy(name)
    for holder in holders:
        for repository in _submodule_repositories(holder):
            name = repository.relative_to(holder / "modules")
            yield str(name), repository, projects_copy(name)


def _submodule_repositories(holder: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(holder / "modules"):
        if "HEAD" in files and "objects" in folders:
            folders[:] = ["modules"]
            yield Path(folder)


def _kept_by(repository: Path | None, commits: list[str]) -> set[str]:
    """Return those of the commits that a ref or HEAD of another repository leads to."""
    if repository is None or not commits:
        return set()
    present = _log(repository, commits, "--no-walk")
    return present.keys() - _log(repository, present, "--not", "--all").keys()
