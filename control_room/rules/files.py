"""Matches the patterns of Read and Edit rules, and finds files that no rule may open to edits."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from glob import escape as escape_glob
from itertools import pairwise

from control_room.rules import globs, wildcards
from control_room.vendors import CLIS
from control_room.vendors.calls import is_usable

Resolver = Callable[[str], str]
"""Returns the real path for one that starts with `/` or `~`."""
_NameTest = Callable[[str], bool] | None
"""Whether one name of a path fits. None stands for `**`."""

_GLOB_SIGNS = re.compile(r"[?\[]")
_SETTINGS = tuple(name for cli in CLIS.values() for name in cli.protected)
_IN_PROJECT = ("agents.yaml", ".agent-relay/run.yaml", ".git", ".mcp.json", *_SETTINGS)
_PROTECTED = re.compile(f"/({'|'.join(map(re.escape, _IN_PROJECT))})(/|$)")
# Claude Code checks the project out here, and those files are no settings.
_WORKTREE = re.compile(r"/\.claude/worktrees/[^/]+(?=/)")


def real_path(path: str) -> str:
    return posixpath.realpath(posixpath.expanduser(path))


@dataclass(frozen=True)
class File:
    """Holds a file's path as it was written, and as it is once links are followed."""

    written: str
    """Absolute, but with its links left alone."""
    real: str


class PathCache:
    """Resolves paths while one call is judged, and looks each up only once."""

    def __init__(
        self, folder: str, resolve: Resolver, lister: globs.Lister = globs.list_folder
    ) -> None:
        self._expander = globs.Expander(lister)
        self.folder = folder
        self._resolve = resolve
        self._known: dict[str, File] = {}

    def file(self, path: str, start: str = "") -> File:
        if not path.startswith("~"):
            path = posixpath.join(start or self.folder, path)
        if path not in self._known:
            top, slash, rest = path.partition("/")
            written = self._resolve(top) + slash + rest if top.startswith("~") else path
            written = "/" + posixpath.normpath(written).lstrip("/")
            self._known[path] = File(written, self._resolve(path))
        return self._known[path]

    def can_name(self, path: str, start: str) -> bool:
        """Return whether the system could take this text for a path."""
        return is_usable(start + path)

    def matches(self, glob: str, start: str) -> list[File] | None:
        """Return the files that a glob matches on disk, or None if they are too many to find."""
        if glob.startswith(("/", "~")):
            top, _, glob = glob.partition("/")
            start = top or "/"
        paths = self._expander.expand(self.file(".", start).written, glob)
        return None if paths is None else [self.file(path) for path in paths]

    def protected(self, files: list[File], extra: Iterable[str]) -> File | None:
        """Return the first of the files that only a person may let an agent change, or None."""
        if not files:
            return None
        # Any of these may be a link to a file with an innocent name.
        homes = (*_IN_PROJECT, *(f"~/{name}" for name in _SETTINGS), *extra)
        roots = [self.file(path).real.casefold() for path in homes]
        for file in files:
            for path in (file.written.casefold(), file.real.casefold()):
                if _PROTECTED.search(_WORKTREE.sub("", path)):
                    return file
                inside = (below(root, path) for root in roots)
                if any(rest is not None and not _in_worktree(path, rest) for rest in inside):
                    return file
        return None


def _in_worktree(path: str, rest: str) -> bool:
    return rest.startswith("worktrees/") and _WORKTREE.search(path) is not None


def below(folder: str, path: str) -> str | None:
    """Return the path from a folder down to a file, or None if the file is not in it."""
    prefix = folder.rstrip("/") + "/"
    return path[len(prefix) :] if f"{path}/".startswith(prefix) else None


def tidy_path(pattern: str) -> str:
    """Return the canonical spelling of a path pattern. Raise ValueError if nothing can match."""
    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    if (pattern.endswith("/") or not parts) and parts[-1:] != ["**"]:
        parts.append("**")
    if pattern.startswith("~") and parts[0] != "~":
        raise ValueError("only ~/ stands for a home folder. Write another user's in full")
    if pattern.startswith("$"):
        raise ValueError("variables are not expanded here. Use ~/ or a full path")
    if any(a != ".." and b == ".." for a, b in pairwise(parts)):
        raise ValueError("paths are matched with .. resolved, so it can only start a pattern")
    if any("**" in part and part != "**" for part in (re.sub(r"\\.", "_", p) for p in parts)):
        raise ValueError("** must stand alone between slashes, as in src/**/*.py")
    if re.search(r"(?<!\\)\{[^{}]*,[^{}]*\}", pattern):
        raise ValueError("{a,b} is not expanded here. Write one rule for each")
    if parts[-1][-1].isspace():
        raise ValueError("its last name ends in a blank. Write * in its place")
    if pattern.startswith("/"):
        return ("//" if pattern.startswith("//") else "/") + "/".join(parts)
    needs_dot = pattern[0] == "." and (parts[0][0] in "~$" or parts[0][0].isspace())
    return ("./" if needs_dot else "") + "/".join(parts)


def restricting_patterns(pattern: str) -> list[str]:
    """Return the patterns that a deny or ask rule stands for, each tied to one starting folder.

    They cover what the rule does in Claude Code, which reads it much as a line of .gitignore.
    """
    if pattern.startswith("//"):
        return [pattern[1:]]
    if pattern.startswith("/"):  # Claude Code starts these at the project.
        return [pattern, f".{pattern}"]
    name = pattern.removeprefix("./").removesuffix("/**")
    if "/" in name or name in ("**", "..") or pattern in ("~", "~/**"):
        return [pattern]
    return [f"./**/{name}"]


class PathPattern:
    """Holds a compiled path pattern that is tied to one starting folder."""

    def __init__(self, pattern: str) -> None:
        parts = pattern.lstrip("/").split("/")
        if pattern.startswith("/"):
            # The top folder is resolved like the agent's own: on macOS, /tmp is a link.
            top = wildcards.split(parts[0])
            is_fixed = len(top) == 1 and not _GLOB_SIGNS.search(parts[0])
            self._anchor, start = (f"/{top[0]}", 1) if is_fixed else ("/", 0)
        else:
            start = 1 if parts[0] in ("~", ".") else parts.count("..")
            self._anchor = "/".join(parts[:start]) or "."
        self._anywhere = pattern.startswith("**/")
        parts = parts[start:]
        self._parts = [_exact(part) for part in parts]
        self._loose = [*(_loose(part.casefold()) for part in parts), None]
        fixed = (part.casefold() for part in parts if not _GLOB_SIGNS.search(part))
        pieces = (piece for part in fixed for piece in wildcards.split(part))
        self.required_text = max(pieces, key=len, default="")

    def covers(self, file: File, cache: PathCache) -> bool:
        """Return whether an allow rule with this pattern allows the file, by its real path."""
        if self.required_text not in file.real.casefold():
            return False
        rest = below(cache.file(self._anchor).real, file.real)
        return rest is not None and _matches(self._parts, rest)

    def catches(self, file: File, cache: PathCache) -> bool:
        """Return whether a deny or ask rule with this pattern matches the file.

        It matches either path in any case, and a folder stands for all that it holds.
        """
        for path in {file.written.casefold(), file.real.casefold()}:
            if self.required_text not in path:
                continue
            anchor = cache.file(self._anchor)
            found = {below(top.casefold(), path) for top in (anchor.written, anchor.real)}
            if self._anywhere and found == {None}:
                found = {path[1:]}
            if any(rest is not None and _matches(self._loose, rest) for rest in found):
                return True
        return False


def _exact(part: str) -> _NameTest:
    """Return the test for one name of an allow rule, in which only `*` is a wildcard."""
    return None if part == "**" else partial(wildcards.fits, wildcards.split(part))


def _loose(part: str) -> _NameTest:
    """Return the test for one name of a deny or ask rule, in which `?` and `[a-z]` work too."""
    exact = _exact(part)
    if exact is None or not _GLOB_SIGNS.search(part):
        return exact
    glob = re.sub(r"\\(.)", lambda found: escape_glob(found[1]), part.replace("[^", "[!"))
    return lambda name: exact(name) or fnmatchcase(name, glob)


def _matches(parts: list[_NameTest], path: str) -> bool:
    names = path.split("/") if path else []
    reached = {0}
    for part in parts:
        if part is None:
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {i + 1 for i in reached if i < len(names) and part(names[i])}
        if not reached:
            return False
    return len(names) in reached
