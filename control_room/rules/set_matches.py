"""Finds what a named set matches in a call, when the set is in a deny or ask list."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from control_room.rules import programs, secrets
from control_room.rules.commands import Arguments
from control_room.rules.files import File, PathCache
from control_room.rules.flow import under
from control_room.rules.recognition import recognise
from control_room.rules.set_patterns import patterns_of
from control_room.rules.sets import SETS
from control_room.rules.words import Command, Word, expand_braces

_MAX_PATHS = 2_000
_HARMLESS_SETS = ("ReadOnly", "LocalChanges")


def matches_command(name: str, arguments: Arguments, *, perhaps: bool = False) -> bool:
    """Return whether a set matches a command, or with `perhaps`, may once it is filled in."""
    command = arguments.command
    if SETS[name].usages:
        return not perhaps and recognise(command, [name]) is not None
    if not patterns_of(name).catches_command(arguments, perhaps=perhaps and name != "Secrets"):
        return False
    is_plain = not command.assignments and not any(word.unknown for word in command.words)
    return not (is_plain and recognise(command, _HARMLESS_SETS))


def matches_file(name: str, tool: str, file: File, cache: PathCache) -> bool:
    """Return whether a set matches a file that is read or edited."""
    if name != "Secrets":
        return patterns_of(name).catches_file(tool, file, cache)
    if secrets.is_secret(file, cache):
        return True
    # The path of a search may end in a glob.
    folder, last = posixpath.split(file.written)
    if tool != "Read" or not last.strip("*") or not any(sign in last for sign in "*?{"):
        return False
    choices = expand_braces(Word(last, last, last))
    return any(secrets.may_be_secret(choice.text, folder, cache) for choice in choices)


def secrets_in(commands: list[Command], folders: list[str], cache: PathCache) -> Iterator[str]:
    """Yield a text for each secret that commands may reach, from any of these folders."""
    seen: set[tuple[str, str]] = set()
    hands_names_on = any(command.program == "xargs" for command in commands)
    for command in commands:
        yield from (f"${name}" for name in secrets.secret_variables(command))
        use = recognise(command, SETS)
        words = [redirect.target for redirect in command.file_redirects]
        if use is None:
            words += _likely_paths(command)
        elif use.usage.access != "names":
            words += use.paths
        if command.program == "find" and (command.runs or hands_names_on):
            words += _sought_names(command)
        for folder in folders:
            start = under(folder, use.folder) if use else folder
            for path in (path for word in words for path in secrets.paths_in(word)):
                if (path, start) in seen:
                    continue
                seen.add((path, start))
                if len(seen) > _MAX_PATHS:
                    yield "more paths than can be checked"
                    return
                if cache.can_name(path, start) and secrets.may_be_secret(path, start, cache):
                    yield path
            if use and use.usage.first and secrets.searches_for_secrets(use, start, cache):
                yield str(command)


def _sought_names(find: Command) -> list[Word]:
    """Return the names that a `find` looks for, as globs, without those that it leaves out."""
    words = find.words
    return [
        Word(name.text, name.text, name.text)
        for before, flag, name in zip(words, words[1:], words[2:], strict=False)
        if flag.text in ("-name", "-iname") and before.text not in ("!", "-not")
    ]


def _likely_paths(command: Command) -> list[Word]:
    """Return the arguments of an unknown command that may be paths, and not prose or code."""
    read, written = programs.files(command)
    if command.runs or read or written:
        return [*read, *written]
    marked = (word for word in command.words[1:] if any(sign in word.text for sign in "./_"))
    return [word for word in marked if len(word.text.split()) == 1]
