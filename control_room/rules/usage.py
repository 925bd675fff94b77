"""Describes a safe way to use a program, and reads a command's arguments by that description.

Any argument that is not known to be plain text counts as a path. So a flag that the description
does not know can still name nothing outside the agent's folder.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from control_room.rules import languages
from control_room.rules.words import Word

Access = Literal["text", "names", "reads", "works"]
"""What a program does with its operands: takes them as text, looks at the files' names and sizes,
reads the files, or builds from them and may change them."""


class Usage(Struct, frozen=True):
    """Describes which arguments are safe for some commands. Lists of flags are split at spaces."""

    commands: str
    """With commas between them, and `|` between choices for a word: `git log|show, ls`."""
    access: Access = "reads"
    never: str = ""
    """Flags that are not safe. A long one is also known by any abbreviation."""
    only: str | None = None
    """If given, the only flags that are safe, beside those in `text` and `files`."""
    needs: str = ""
    """Flags of which one must be there."""
    text: str = ""
    """Flags whose value is no path."""
    files: str = ""
    """Flags whose value is a path, or a glob of files to read."""
    first: Literal["", "pattern", "sed", "awk", "jq"] = ""
    """What the first operand is, if it is no path."""
    operands: str = ""
    """A regular expression that every operand must match."""
    most: int | None = None
    """How many operands it may have."""
    refuse: str = ""
    """A regular expression that no argument may hold."""
    whole_flags: bool = False
    """Whether `-abc` is one flag, as for `find` and `go`, and not three."""
    note: str = ""
    """What `operands` and `refuse` ask for, in words."""

    def names(self) -> Iterator[tuple[str, ...]]:
        """Yield the words of each command that this describes."""
        for command in self.commands.split(", "):
            found: list[tuple[str, ...]] = [()]
            for word in command.split():
                found = [(*start, choice) for start in found for choice in word.split("|")]
            yield from found

    def __str__(self) -> str:
        limits = [f"with one of {self.needs}"] if self.needs else []
        if self.only is not None:
            flags = " ".join(f"{self.only} {self.text} {self.files}".split())
            limits.append(f"with no flag but {flags}" if flags else "with no flag")
        if self.never:
            limits.append(f"without {self.never}")
        if self.most is not None:
            limits.append(f"with at most {self.most} operands" if self.most else "with no operand")
        if self.first in languages.CHECKS:
            limits.append("with a script that only prints")
        if self.note:
            limits.append(self.note)
        return f"{self.commands}: {'; '.join(limits)}" if limits else self.commands


@dataclass
class Reading:
    """Holds a command's arguments, sorted by a usage."""

    flags: list[str] = field(default_factory=list)
    operands: list[Word] = field(default_factory=list)
    scripts: list[Word] = field(default_factory=list)
    """The patterns or scripts that it was given."""
    values: list[Word] = field(default_factory=list)
    """The values of flags, except those that are known to be text."""
    filters: list[Word] = field(default_factory=list)
    """Those of the values that choose which files a search reads."""


_MAX_SEARCHED = 1_000
"""The longest word that a usage's regular expressions are tried on."""
_NO_ABBREVIATIONS = {"--all", "--coverage"}
"""Whole flags of their own, although harmful ones such as `--allow-dirty` start with them."""
_FILTERS = ("--include", "--glob", "--iglob", "-g", "--type", "-t")


def read(usage: Usage, words: list[Word]) -> Reading | None:
    """Return the sorted arguments of a command, or None if the usage does not accept them."""
    if (usage.refuse or usage.operands) and any(len(w.text) > _MAX_SEARCHED for w in words):
        return None
    reading = _sort(usage, words)
    if usage.refuse and any(re.search(usage.refuse, word.text) for word in words):
        return None
    if any(word.globs and word.text.startswith("-") and "=" not in word.text for word in words):
        return None
    return (
        reading if _has_safe_flags(usage, reading) and _has_safe_operands(usage, reading) else None
    )


def _sort(usage: Usage, words: list[Word]) -> Reading:
    reading = Reading()
    text, files = usage.text.split(), usage.files.split()
    rest = iter(words)
    for word in rest:
        if word.text == "--" and usage.access == "works" and usage.only is None:
            continue  # A task runner hands what follows to another program, as flags.
        if word.text == "--":
            reading.flags.append("--")
            reading.operands += rest
        elif not word.text.startswith("-") or word.text == "-":
            reading.operands.append(word)
        else:
            flags, value = _flags_and_value(word, text + files, usage.whole_flags)
            reading.flags += flags
            if value is None and flags[-1] in text + files:
                value = next(rest, None)
            if value is not None:
                _sort_value(usage, reading, flags[-1], value)
    given = any(_is(flag, name) for flag in reading.flags for name in _SCRIPT_FLAGS)
    if usage.first and reading.operands and not (given and usage.first != "jq"):
        reading.scripts.append(reading.operands.pop(0))
    return reading


_SCRIPT_FLAGS = ("-e", "--regexp", "--expression", "-f", "--file", "--files")


def _sort_value(usage: Usage, reading: Reading, flag: str, value: Word) -> None:
    if usage.first and flag in ("-e", "--regexp", "--expression"):
        reading.scripts.append(value)
        return
    if flag in _FILTERS and not value.text.startswith("!"):
        reading.filters.append(value)
    if flag not in usage.text.split():
        reading.values.append(value)
    elif value.globs and not value.source.startswith("-"):
        reading.operands.append(value)  # All matches but the first become operands.


def _flags_and_value(
    word: Word, with_value: list[str], whole: bool
) -> tuple[list[str], Word | None]:
    """Return the flags in a word such as `-rnA3` or `--depth=2`, and the value joined to them."""
    text = word.text
    if whole or text.startswith("--"):
        name = re.split("[=:]" if whole else "=", text)[0]
        return [name], word.part(len(name) + 1) if name != text else None
    flags: list[str] = []
    for at, letter in enumerate(text[1:], start=1):
        if flags and not letter.isalnum():
            return flags, word.part(at + 1 if letter == "=" else at)
        flags.append(f"-{letter}")
        if flags[-1] in with_value:
            return flags, word.part(at + 1) if text[at + 1 :] else None
    return flags, None


def _is(flag: str, name: str) -> bool:
    """Return whether a flag is the named one, perhaps abbreviated or with its dashes doubled."""
    if flag.startswith("--") and len(flag) > 2:
        return name.startswith(flag) or (len(name) > 2 and name == flag[1:])
    return flag == name


def _has_safe_flags(usage: Usage, reading: Reading) -> bool:
    flags = set(reading.flags)
    unknown = flags - {*f"{usage.only or ''} {usage.text} {usage.files} {usage.needs}".split()}
    if usage.needs and flags.isdisjoint(usage.needs.split()):
        return False
    if usage.only is not None:
        return all(flag[1:].isdigit() for flag in unknown)
    unknown -= _NO_ABBREVIATIONS
    return not any(_is(flag, name) for flag in unknown for name in usage.never.split())


def _has_safe_operands(usage: Usage, reading: Reading) -> bool:
    operands = reading.operands
    may_be_more = usage.access != "text" and any(word.globs for word in operands)
    if usage.most is not None and (len(operands) > usage.most or may_be_more):
        return False
    if usage.operands and not all(re.fullmatch(usage.operands, w.text) for w in operands):
        return False
    if any(not script.fixed for script in reading.scripts):
        return False
    check = languages.CHECKS.get(usage.first)
    return check is None or all(check(script.text) for script in reading.scripts)
