"""Recognises the rules that Claude Code's settings hold and that are not ours as they stand."""

from __future__ import annotations

import re

from control_room.rules.lexer import Lexer, Unreadable
from control_room.rules.programs import SHELLS

SEARCH_TOOLS = ("Glob", "Grep", "LS")
"""A rule can name one of these alone, although `Read` covers them all."""

_RULE = re.compile(r"([\w.*-]+)\((.+)\)")
_WITHOUT_PATTERN = re.compile(r"mcp__.+|WebSearch|TodoWrite|SlashCommand|AskUserQuestion")
_QUOTED_OR_JOINER = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.|(\|\||\||&&)""")


def skip_reason(text: str, *, restricts: bool) -> str | None:
    """Return why a rule of Claude Code's has no effect here, or None if it is not such a rule.

    `restricts` is for a deny or ask rule.
    """
    found = _RULE.fullmatch(text.strip())
    if not found or found[2].strip() in ("", "*"):
        return None
    tool, pattern = found.groups()
    if tool == "PowerShell":
        return "the room cannot read PowerShell, so Claude Code alone judges those commands"
    if restricts:
        return None
    if tool in SEARCH_TOOLS:
        return f"a path here would open its files to every tool that reads, not only to {tool}"
    if _WITHOUT_PATTERN.fullmatch(tool):
        return f"the room cannot limit {tool} to a pattern"
    if tool == "Bash" and _has_several_commands(pattern):
        return "it holds several commands, and an allow rule covers one"
    return None


def joined_commands(text: str) -> tuple[str, ...]:
    """Return the patterns that a rule such as `Bash(curl * | sh)` joins, or none for another rule.

    `git push|git reset` is more likely meant as a choice, so it is not read as a pipeline.
    """
    found = _RULE.fullmatch(text.strip())
    if not found or found[1] != "Bash" or not _has_several_commands(found[2]):
        return ()
    pattern = found[2]
    joiners = [each for each in _QUOTED_OR_JOINER.finditer(pattern) if each[1]]
    starts = [0, *(joiner.end() for joiner in joiners)]
    ends = [*(joiner.start() for joiner in joiners), len(pattern)]
    parts = tuple(pattern[start:end].strip() for start, end in zip(starts, ends, strict=True))
    if len(parts) < 2 or not all(parts):
        return ()
    programs = [part.split()[0].rstrip(":*") for part in parts]
    spaced = all(pattern[joiner.start() - 1] in " *" for joiner in joiners)
    meant = (spaced and len(set(programs)) == len(programs)) or programs[-1] in SHELLS
    return parts if meant else ()


def _has_several_commands(pattern: str) -> bool:
    if not re.search(r"[|&;]", pattern):
        return False
    lexer = Lexer(pattern)
    try:
        lexer.read()
    except Unreadable:
        return False
    return len(lexer.commands) > 1
