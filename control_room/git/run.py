"""Runs git, and reads its answers."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO

from control_room.base.errors import RoomError
from control_room.base.text import excerpt
from control_room.git import programs

_TIMEOUT = 300
_NESTED = re.compile(r"\x00160000 [^\t]*\t([^\x00]*)")
_SETTINGS = (
    # Looking must not run a program that an agent's folder names.
    *("-c", "core.fsmonitor="),
    *("-c", "core.quotePath=false"),
    *("-c", "color.ui=false"),
    *("-c", "log.showSignature=false"),
    *("-c", "submodule.recurse=false"),
)
_DROPPED_VARIABLES = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_DIFF_OPTS"),
    *(f"GIT_{kind}_PATHSPECS" for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE")),
)
"""Each would change which folder git works on, which files it picks, or what it prints."""


class GitError(RoomError):
    pass


class GitFailed(GitError):
    """git ran to its end and failed. `said` is its error output."""

    def __init__(self, command: str, said: str) -> None:
        lines = [line for line in said.splitlines() if not line.startswith("hint:")]
        self.said = excerpt(" ".join(lines), 600) or "It gave no reason."
        super().__init__(f"`git {command}` failed: {self.said}")


@contextlib.contextmanager
def output_of(
    folder: Path, *words: str, env: Mapping[str, str] | None = None, feed: str = ""
) -> Iterator[IO[bytes]]:
    """Run git with `feed` as its input, and yield its output, which the caller reads to the end.

    Raises GitError on leaving the block, if git failed or ran out of time.
    """
    command = next(word for word in words if not word.startswith("-") and "=" not in word)
    inherited = {k: v for k, v in os.environ.items() if k not in _DROPPED_VARIABLES}
    inherited["GIT_OPTIONAL_LOCKS"] = "0"  # Looking must not take the index lock from an agent.
    variables = {**inherited, "GIT_TERMINAL_PROMPT": "0", "LANGUAGE": "en", **(env or {})}
    if command not in programs.KEEP_HOOKS:
        words = (*programs.NO_HOOKS, *words)
    filters_on = programs.NO_FILTERS not in variables
    if filters_on and _may_run_filters(command, words) and programs.is_confined(folder):
        variables |= programs.without_filters(_drivers(folder, env), variables)
    # Errors go to a file, because a hook's background job would hold a pipe open.
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as errors:
        source.write(os.fsencode(feed))
        source.seek(0)
        try:
            process = subprocess.Popen(
                ["git", *_SETTINGS, "-C", str(folder), *words],
                env=variables,
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=errors,
            )
        except FileNotFoundError:
            raise GitError("git is not installed, or not on PATH. Install it.") from None
        timed_out = threading.Event()

        def give_up() -> None:
            timed_out.set()
            process.terminate()  # Unlike a kill, this lets git remove its lock files.

        timer = threading.Timer(_TIMEOUT, give_up)
        timer.daemon = True
        timer.start()
        try:
            with process:
                assert process.stdout
                yield process.stdout
        finally:
            timer.cancel()
        if timed_out.is_set():
            raise GitError(f"`git {command}` did not finish in {_TIMEOUT} seconds.")
        if process.returncode:
            errors.seek(0)
            raise GitFailed(command, errors.read(1 << 16).decode(errors="replace"))


def _may_run_filters(command: str, words: tuple[str, ...]) -> bool:
    if command == "ls-files":  # It reads files only to tell whether they have changed.
        return "--modified" in words or "-m" in words
    return command in programs.RUN_FILTERS


def _drivers(folder: Path, env: Mapping[str, str] | None = None) -> list[str]:
    """Return the risky drivers of a checkout, and of the nested ones that git would look into."""
    found = programs.risky_drivers(ask(folder, *programs.LIST_DRIVERS) or "")
    staged = git(folder, "ls-files", "-z", "--stage", "--", ":/", env=env)
    for path in _NESTED.findall(f"\0{staged}"):
        nested = folder / path
        if (nested / ".git").exists() and not nested.is_symlink():
            with contextlib.suppress(GitFailed):  # git cannot look into a broken one either.
                found += _drivers(nested)
    return found


def git(folder: Path, *words: str, env: Mapping[str, str] | None = None, feed: str = "") -> str:
    """Return git's output. File names in it can be passed back to git; see `printable`."""
    with output_of(folder, *words, env=env, feed=feed) as output:
        return os.fsdecode(output.read())


def entries(folder: Path, *words: str, env: Mapping[str, str] | None = None) -> list[str]:
    """Return the output of a command that was given `-z`, as a list."""
    return git(folder, *words, env=env).split("\0")[:-1]


def ask(folder: Path, *words: str) -> str | None:
    """Return a one-line answer, or None if git says no."""
    try:
        return git(folder, *words).removesuffix("\n")
    except GitFailed:
        return None


def printable(text: str) -> str:
    """Return text from git with any bytes that are not UTF-8 replaced."""
    return os.fsencode(text).decode(errors="replace")
