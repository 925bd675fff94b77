"""Finds the usage of a named set that describes a command."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from control_room.rules import usage
from control_room.rules.flow import path_of, under
from control_room.rules.sets import SETS
from control_room.rules.sets.toolchains import SCRIPT, TASK
from control_room.rules.usage import Reading, Usage
from control_room.rules.words import Command, Word

_SYSTEM_FOLDER = re.compile(r"^(/usr)?/bin/(?=[^/]+$)")
_MAX_RUNNERS = 3


@dataclass(frozen=True)
class _Leading:
    """Describes the safe options that a program takes before its subcommand."""

    switches: str = ""
    """A regular expression."""
    text: tuple[str, ...] = ()
    folder: tuple[str, ...] = ()
    """Options that make it work in another folder."""


_LEADING = {
    "git": _Leading("--no-pager|-P|--no-optional-locks", folder=("-C",)),
    "cargo": _Leading(r"\+(stable|beta|nightly|[\d.]+)|-q|--locked|--offline"),
    "go": _Leading(folder=("-C",)),
    "make": _Leading(folder=("-C",)),
    "npm": _Leading("-s|--silent|--workspaces", ("-w", "--workspace"), ("--prefix",)),
    "pnpm": _Leading("-r|-s|-w|--recursive|--silent", ("-F", "--filter"), ("-C", "--dir")),
    "yarn": _Leading("-s|--silent", ("workspace",), ("--cwd",)),
    "bun": _Leading("", ("--filter",), ("--cwd",)),
    "npx": _Leading("--no-install|--no"),
    "uv run": _Leading(
        "-q|--quiet|--frozen|--locked|--no-sync|--dev|--all-extras",
        ("--extra", "--group", "--package"),
        ("--directory",),
    ),
}


@dataclass(frozen=True)
class Use:
    """Holds a command that a set describes."""

    set_name: str
    usage: Usage
    reading: Reading
    folder: str
    """Where an option such as `git -C` makes it work, from where it runs."""

    @property
    def paths(self) -> list[Word]:
        """Return the arguments that may name files."""
        if self.usage.access == "text":
            return []
        return [*self.reading.operands, *self.reading.values]


def recognise(command: Command, set_names: Iterable[str]) -> Use | None:
    """Return the first use that describes a command's words. Its paths are not checked."""
    for name in set_names:
        for words, folder in _after_runners(command.words, SETS[name].runners):
            program = _SYSTEM_FOLDER.sub("", words[0].text)
            for verbs, each in _usages(name).get(program, ()):
                if not _starts_with(words[1:], verbs):
                    continue
                if reading := usage.read(each, words[1 + len(verbs) :]):
                    return Use(name, each, reading, folder)
    return None


@cache
def _usages(set_name: str) -> dict[str, list[tuple[list[str], Usage]]]:
    """Return a set's usages by program, each with the words that follow the program's name."""
    found = defaultdict(list)
    for each in SETS[set_name].usages:
        for program, *verbs in each.names():
            found[program].append((verbs, each))
    return found


def _starts_with(words: list[Word], verbs: list[str]) -> bool:
    return len(words) >= len(verbs) and all(
        word.fixed and (re.fullmatch(TASK, word.text) if verb == SCRIPT else word.text == verb)
        for word, verb in zip(words, verbs, strict=False)
    )


def _after_runners(words: list[Word], runners: tuple[str, ...]) -> Iterator[tuple[list[Word], str]]:
    """Yield a command's words without leading options, and again without each runner in turn."""
    folder = ""
    for _ in range(_MAX_RUNNERS + 1):
        if not words or not words[0].fixed:
            return
        words, folder = _without_leading(words, folder)
        yield words, folder
        words = next(filter(None, (_run_by(runner, words) for runner in runners)), [])


def _run_by(runner: str, words: list[Word]) -> list[Word]:
    """Return what a runner is told to run, or nothing if the words do not start with it."""
    if not runner.endswith("/"):
        return words[len(runner.split()) :] if _starts_with(words, runner.split()) else []
    folder, _, name = words[0].text.rpartition("/")
    if f"{folder.removeprefix('./')}/" != runner:
        return []
    return [words[0].part(-len(name)), *words[1:]]


def _without_leading(words: list[Word], folder: str) -> tuple[list[Word], str]:
    start = 2 if " ".join(word.text for word in words[:2]) in _LEADING and words[1:] else 1
    leading = _LEADING.get(" ".join(word.text for word in words[:start]))
    at = start
    while leading and at + 1 < len(words) and words[at].fixed:
        option, value = words[at].text, words[at + 1]
        if option and re.fullmatch(leading.switches, option):
            at += 1
        elif option in (*leading.text, *leading.folder) and value.fixed:
            if option in leading.folder:
                folder = under(folder, path_of(value))
            at += 2
        else:
            break
    return [*words[:start], *words[at:]], folder
