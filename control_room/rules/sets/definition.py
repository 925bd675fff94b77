"""Defines what a named set of rules is made of."""

from __future__ import annotations

from msgspec import Struct

from control_room.rules.usage import Usage


class RuleSet(Struct, frozen=True):
    """Holds the data of one named set."""

    name: str
    summary: str
    usages: tuple[Usage, ...] = ()
    """Commands that it covers, by what their flags do."""
    runners: tuple[str, ...] = ()
    """What may stand before those commands: words, or a folder that ends in a slash."""
    rules: tuple[str, ...] = ()
    """Ordinary rules that it stands for."""
    exceptions: tuple[str, ...] = ()
    """Globs for the names of files that its Read and Edit rules leave out."""
    notes: tuple[str, ...] = ()
    """What else it does, in words."""

    def lines(self) -> list[str]:
        """Return all that the set holds, for a person to read."""
        lines = [*map(str, self.usages), *self.rules]
        if self.runners:
            lines.append(f"Each may also follow: {', '.join(self.runners)}.")
        if self.exceptions:
            lines.append(f"Except files named: {' '.join(self.exceptions)}")
        return [*lines, *self.notes]


def path_rules(tool: str, patterns: str) -> tuple[str, ...]:
    """Return a rule for each of the patterns, which are split at spaces."""
    return tuple(f"{tool}({pattern})" for pattern in patterns.split())


def command_rules(*commands: str) -> tuple[str, ...]:
    """Return a rule for each command with any further arguments. They are written as in `Usage`."""
    found = (words for each in commands for words in Usage(each).names())
    return tuple(f"Bash({' '.join(words)} *)" for words in found)
