"""Decides whether allow rules cover a line, seeing through its variables, loops and wrappers."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from control_room.rules import globs, secrets, see_through, variables
from control_room.rules.files import File, PathCache, below
from control_room.rules.flow import Step, under
from control_room.rules.recognition import Use, recognise
from control_room.rules.usage import Access
from control_room.rules.words import Command, Word

Covering = list[str] | Command
"""The rules that cover some commands, or else the first command that none covers."""

_MAX_PATHS = 2_000
_TAKES_ANY_TEXT = ("echo", "basename", "dirname")
_ODD_MATCH = re.compile(r"/-[^/]*$|\s[-./]")
"""Finds a file's name that a program, or the shell, could take for a flag or a second path."""


@dataclass
class LineCheck:
    """Checks the steps of one line against one list of allow rules."""

    cache: PathCache
    cwd: str
    set_names: Sequence[str]
    pattern_rules: Callable[[Command], Covering]
    """Covers a command with Bash rules."""
    may_read: Callable[[File], bool]
    is_guarded: Callable[[str, File], bool]
    """Tells whether a file is kept from being read, for `Read`, or changed, for `Edit`."""
    _paths_checked: int = 0

    def covering(self, steps: list[Step]) -> Covering:
        assigned = set(_assigned_names(steps))
        return _joined(self._step(step, assigned) for step in steps)

    def _step(self, step: Step, assigned: set[str]) -> Covering:
        command = step.command
        # A rule that spells out `$FILE` does not mean a value that the line itself chooses.
        words = (*command.words, *command.assignments, *(r.target for r in command.redirects))
        mentioned = {name for w in words if w.expands for name in re.findall(r"\w+", w.text)}
        if assigned.isdisjoint(mentioned):
            as_written = self.pattern_rules(command)
            if not isinstance(as_written, Command):
                return as_written
        if step.forms is None:
            return command
        found = _joined(self._command(form, step) for form in step.forms)
        if isinstance(found, Command):
            return command if any(word.unknown for word in found.words) else found
        return _joined([found, *(self._step(inner, assigned) for inner in step.substituted)])

    def _command(self, command: Command, step: Step) -> Covering:
        if _only_sets_variables(command):
            return []
        words = (*command.words, *command.assignments, *(r.target for r in command.redirects))
        is_known = not (step.command.substitutions or any(word.unknown for word in words))
        found = self.pattern_rules(command) if is_known else command
        if not isinstance(found, Command):
            return found
        if inner := see_through.unwrapped(command):
            return self._command(inner, step)
        parts = see_through.on_found_files(command, step.piped_from)
        if parts and "ReadOnly" in self.set_names:
            covered = all(self._set_for(part, step, ["ReadOnly"]) for part in parts)
            return ["ReadOnly"] if covered else found
        name = self._set_for(command, step, self.set_names)
        return [name] if name else found

    def _set_for(self, command: Command, step: Step, set_names: Sequence[str]) -> str | None:
        """Return the set that describes a command, if its paths and redirections are safe too."""
        use = recognise(command, set_names)
        if use is None or command.assignments or step.folders is None:
            return None
        if command.program not in _TAKES_ANY_TEXT and _may_gain_flags(command, use):
            return None
        inputs = command.file_redirects
        if any(each.operator not in ("<", "0<") or not each.target.fixed for each in inputs):
            return None
        for folder in step.folders:
            # `cd` takes `..` off the path as it is written, whatever links that holds.
            here = self.cache.file(folder or ".", self.cwd).written if folder else self.cwd
            if not all(self._is_safe(each.target, here, "reads") for each in inputs):
                return None
            if use.usage.access != "text" and not self._has_safe_paths(use, here):
                return None
        return use.set_name

    def _has_safe_paths(self, use: Use, here: str) -> bool:
        access = use.usage.access
        start = under(here, use.folder)
        if not self.cache.can_name(".", start):
            return False
        # What changes a repository does so in the agent's own folder, and not in a library's.
        place: Access = "names" if use.set_name == "ReadOnly" else "works"
        if use.usage.commands != "cd" and not self._may_reach(self.cache.file(".", start), place):
            return False
        if not all(self._is_safe(word, start, access) for word in use.paths):
            return False
        return not secrets.searches_for_secrets(use, start, self.cache)

    def _is_safe(self, word: Word, start: str, access: Access) -> bool:
        if word.text in ("/dev/null", "/dev/stdin", "-"):
            return True
        if word.globs and (globs.may_climb(word.text) or word.text.startswith("!")):
            return False
        for path in secrets.paths_in(word):
            if re.match("~[^/]", path) or not self.cache.can_name(path, start):
                return False
            files = [self.cache.file(path, start)]
            if word.globs and globs.is_glob(path) and self._may_reach(files[0], access):
                matches = self.cache.matches(path, start)
                if matches is None or any(_has_odd_name(each, start) for each in matches):
                    return False
                files += matches
            self._paths_checked += len(files)
            if self._paths_checked > _MAX_PATHS:
                return False
            if not all(self._may_use(file, access) for file in files):
                return False
            if access != "names" and secrets.may_be_secret(path, start, self.cache):
                return False
        return True

    def _may_reach(self, file: File, access: Access) -> bool:
        inside = below(self.cache.file(".").real, file.real) is not None
        return inside or (access != "works" and self.may_read(file))

    def _may_use(self, file: File, access: Access) -> bool:
        if not self._may_reach(file, access):
            return False
        if access == "names":
            return True
        return not (
            self.is_guarded("Read", file) or (access == "works" and self.is_guarded("Edit", file))
        )


def _may_gain_flags(command: Command, use: Use) -> bool:
    """Return whether a word is unknown, or is a glob that is not checked and may match a flag."""
    paths = set(use.paths)
    return any(
        word.unknown or (word.globs and word.mask[0] in "*?[" and word not in paths)
        for word in command.words
    )


def _has_odd_name(file: File, start: str) -> bool:
    return _ODD_MATCH.search("/" + posixpath.relpath(file.written, start)) is not None


def _only_sets_variables(command: Command) -> bool:
    """Return whether a command just sets variables that change how no program behaves."""
    if any(not redirect.harmless for redirect in command.redirects):
        return False
    if [word.text for word in command.words[:1]] == ["export"] and command.words[1:]:
        return all(map(variables.is_harmless, [*command.assignments, *command.words[1:]]))
    parts = [variables.split(word) for word in command.assignments]
    return not command.words and all(part and variables.is_private(part[0]) for part in parts)


def _assigned_names(steps: list[Step]) -> Iterator[str]:
    for step in steps:
        if not step.command.words:
            yield from (word.text.partition("=")[0] for word in step.command.assignments)
        yield from _assigned_names(step.substituted)


def _joined(coverings: Iterable[Covering]) -> Covering:
    rules: list[str] = []
    for covering in coverings:
        if isinstance(covering, Command):
            return covering
        rules += covering
    return rules
