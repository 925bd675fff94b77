"""Finds what differs in a checkout from where its agent started, new files included."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from control_room.git import patches
from control_room.git.run import GitError, GitFailed, ask, entries, git, output_of, printable
from control_room.git.state import head, is_ancestor, scratch_index
from control_room.model import FileChange

_INDEX_SETTINGS = ("-c", "core.splitIndex=false", "-c", "core.safecrlf=false")
# Each option overrides a setting that would change what is listed, or how it is printed.
_DIFF = (
    *_INDEX_SETTINGS,
    *("-c", "diff.suppressBlankEmpty=false", "-c", "diff.autoRefreshIndex=true"),
    *("diff", "-z", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative"),
    *("--submodule=short", "--ignore-submodules=none", "-O/dev/null"),
)
_PATCH = (
    *("--numstat", "--patch", "--unified=3", "--inter-hunk-context=0"),
    *("--src-prefix=a/", "--dst-prefix=b/", "--find-renames", "-l1000"),
)
_PATHS_PER_COMMAND = 200
LARGE_FILE = 1 << 24
"""Bytes above which a new file is read here, since git needs four times its size in memory."""


def start_of(folder: Path, base: str, project_head: str) -> str:
    """Return the commit to compare with, leaving out what the agent and the project share."""
    shared = ask(folder, "merge-base", "HEAD", project_head)
    return shared if shared and is_ancestor(folder, base, shared) else base


def names(top: Path, start: str) -> list[str]:
    """Return the paths that differ from `start`. A renamed file counts under both names."""
    with _with_new_files(top) as env:
        unreadable: dict[str, str] = {}
        try:
            found = _names(top, start, env, unreadable)
        except GitFailed:
            unreadable = _unreadable(top, start, env)
            found = _names(top, start, env, unreadable)
    return [printable(path) for path in (*found, *unreadable)]


def files(top: Path, start: str) -> list[FileChange]:
    """Return each file's diff from `start`. A path that git cannot read has the reason instead."""
    with _with_new_files(top) as env:
        reasons: dict[str, str] = {}
        large = _large_new_files(top, start, env)
        try:
            found = _diff(top, start, env, _all_but(large))
        except GitFailed:
            reasons = _unreadable(top, start, env)
            found = _diff(top, start, env, _all_but([*large, *reasons]))
        found += [change for path, change in large.items() if path not in reasons]
        for path in entries(top, "ls-files", "-z", "--others", "--exclude-standard", env=env):
            if path.endswith("/"):
                reasons[path] = "it is a git repository of its own, with no commit."
            else:
                reasons[path] = "git could not add it."
    for path, reason in reasons.items():
        shown = printable(path.removesuffix("/"))
        found.append(FileChange(shown, 0, 0, f"\\ {shown!r} is not shown: {reason}\n"))
    return found


def uncommitted_files(folder: Path) -> list[FileChange]:
    """Return the diff of all that is uncommitted in the checkout that holds a folder."""
    start = head(folder)
    top = ask(folder, "rev-parse", "--show-toplevel")
    if top is None:
        raise GitError(
            f"{folder} is a bare repository, so it has no files to compare. "
            "Give the agent `worktree: true`, or a checkout as its `cwd`."
        )
    return files(Path(top), start)


def committed_files(project: Path, start: str, tip: str) -> list[FileChange]:
    """Return each file's diff between two commits."""
    with output_of(project, *_DIFF, *_PATCH, start, tip, "--") as output:
        return patches.read(output)


def _names(top: Path, start: str, env: Mapping[str, str], skip: Mapping[str, str]) -> list[str]:
    options = ("--name-only", "--no-renames", start, "--", *_all_but(skip))
    return entries(top, *_DIFF, *options, env=env)


def _diff(top: Path, start: str, env: Mapping[str, str], paths: list[str]) -> list[FileChange]:
    with output_of(top, *_DIFF, *_PATCH, start, "--", *paths, env=env) as output:
        return patches.read(output)


def _all_but(paths: Iterable[str]) -> list[str]:
    return [f":(exclude,literal){path}" for path in paths]


def _large_new_files(top: Path, start: str, env: Mapping[str, str]) -> dict[str, FileChange]:
    """Return the diffs of the large new files. Whatever fails here is left to `git diff`."""
    try:
        added = ("diff-index", "-z", "--name-only", "--diff-filter=A", start, "--")
        paths = entries(top, *added, env=env)
    except GitFailed:
        return {}
    found = {}
    for path in paths:
        with contextlib.suppress(OSError):
            # A name that a diff's heading would have to quote is left to git too.
            if (top / path).lstat().st_size > LARGE_FILE and path.isprintable():
                with (top / path).open("rb") as content:
                    found[path] = patches.of_new_file(path, content)
    return found


def _unreadable(top: Path, start: str, env: Mapping[str, str]) -> dict[str, str]:
    """Return the paths that make `git diff` fail, each with git's reason."""

    def search(paths: Sequence[str]) -> dict[str, str]:
        if len(paths) <= _PATHS_PER_COMMAND:
            try:
                _diff(top, start, env, [f":(literal){path}" for path in paths])
                return {}
            except GitFailed as error:
                if len(paths) == 1:
                    return {paths[0]: error.said}
        middle = len(paths) // 2
        return search(paths[:middle]) | search(paths[middle:])

    try:
        suspects = entries(top, "diff-index", "-z", "--name-only", start, "--", env=env)
    except GitFailed:  # A broken submodule stops even this, which reads no file.
        suspects = entries(top, "ls-files", "-z", env=env)
    return search(suspects) if suspects else {}


@contextlib.contextmanager
def _with_new_files(top: Path) -> Iterator[dict[str, str]]:
    """Yield the environment of an index that also lists every new file that git can add."""
    with scratch_index(top) as env:
        add = ("-c", "core.sparseCheckout=false", "add", "--intent-to-add", "--ignore-errors")
        try:
            git(top, *_INDEX_SETTINGS, *add, "--", ".", env=env)
        except GitFailed:
            # One broken submodule stops `add .` altogether, so the new files are named instead.
            new = entries(top, "ls-files", "-z", "--others", "--exclude-standard", env=env)
            feed = "".join(f":(literal){path}\0" for path in new if not path.endswith("/"))
            named = ("--pathspec-from-file=-", "--pathspec-file-nul")
            with contextlib.suppress(GitFailed):  # `files` reports what is left over.
                git(top, *_INDEX_SETTINGS, *add, *named, env=env, feed=feed)
        yield env
