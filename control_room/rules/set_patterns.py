"""Compiles the ordinary rules of a named set, as a deny or ask list reads them."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from fnmatch import translate
from functools import cache

from control_room.rules.commands import Arguments, CommandPattern
from control_room.rules.files import File, PathCache, PathPattern, restricting_patterns
from control_room.rules.sets import SETS
from control_room.rules.sets.definition import RuleSet


class SetPatterns:
    """Holds the compiled rules of one set."""

    def __init__(self, rule_set: RuleSet) -> None:
        self._commands: dict[str | None, list[CommandPattern]] = defaultdict(list)
        self._paths: dict[str, list[PathPattern]] = {"Read": [], "Edit": []}
        self._exception = re.compile("|".join(map(translate, rule_set.exceptions)) or "(?!)")
        for rule in rule_set.rules:
            tool, _, pattern = rule.removesuffix(")").partition("(")
            if tool == "Bash":
                command = CommandPattern(pattern)
                self._commands[command.program].append(command)
            else:
                self._paths[tool] += map(PathPattern, restricting_patterns(pattern))

    def catches_command(self, arguments: Arguments, *, perhaps: bool = False) -> bool:
        patterns = self._commands.get(arguments.command.program, []) + self._commands.get(None, [])
        return any(pattern.catches(arguments, perhaps=perhaps) for pattern in patterns)

    def catches_file(self, tool: str, file: File, cache: PathCache) -> bool:
        paths = {file.written.casefold(), file.real.casefold()}
        if all(self._exception.match(posixpath.basename(path)) for path in paths):
            return False
        text = "\n".join(paths)
        likely = (pattern for pattern in self._paths[tool] if pattern.required_text in text)
        return any(pattern.catches(file, cache) for pattern in likely)


@cache
def patterns_of(set_name: str) -> SetPatterns:
    return SetPatterns(SETS[set_name])
