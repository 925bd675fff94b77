"""Turns the rules of a Claude Code settings file into ours. No result allows more. No I/O."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field

from control_room.rules import claude_forms
from control_room.rules.syntax import tidy

DECISIONS = ("allow", "ask", "deny")

_PATH_RULE = re.compile(r"(Read|Edit|Write|MultiEdit|NotebookEdit|Glob|Grep|LS)\((/(?!/).*)\)")
_CLAUDE_TOOL = re.compile(
    r"mcp__.*|Bash\w*|PowerShell|Monitor|Read|Edit|Write|MultiEdit|Notebook\w+|Glob|Grep|LS|Web\w+"
    r"|Task\w*|Agent|Skill|SlashCommand|Todo\w+|Kill\w+|AskUserQuestion|\w+Mode|LSP|ToolSearch"
)
_OTHER_SETTINGS = {
    "defaultMode": "it is no rule. An agent's mode is its permission_mode",
    "additionalDirectories": "it is no rule. Claude Code still applies it",
}


@dataclass(frozen=True)
class Skipped:
    """Holds an entry that was not imported."""

    decision: str
    """The list that held it, or `permissions` for another setting."""
    rule: str
    why: str


@dataclass
class Imported:
    """Collects the rules of one or more files, without repeats."""

    rules: dict[str, list[str]] = field(default_factory=lambda: {each: [] for each in DECISIONS})
    skipped: list[Skipped] = field(default_factory=list)

    def add(self, text: str, start: str = ".") -> None:
        """Add a settings file's rules. Raise ValueError if the text is no such file.

        `start` is the folder that the file means by a path with one leading slash.
        """
        for key, value in _permissions(text).items():
            if key not in DECISIONS:
                if value:
                    why = _OTHER_SETTINGS.get(key, "it is none of allow, ask and deny")
                    self._skip(Skipped("permissions", key, why))
            elif isinstance(value, list):
                for entry in value:
                    self._add_entry(key, entry, start)
            elif value is not None:
                raise ValueError(f'its "{key}" is not a list. Write "{key}": ["Bash(ls *)"]')

    def _add_entry(self, decision: str, entry: object, start: str) -> None:
        try:
            if not isinstance(entry, str):
                raise ValueError("it is not text")
            rule = _translated(entry.strip(), start, restricts=decision != "allow")
        except ValueError as error:
            shown = entry if isinstance(entry, str) else json.dumps(entry)
            self._skip(Skipped(decision, shown, str(error)))
            return
        if rule not in self.rules[decision]:
            self.rules[decision].append(rule)

    def _skip(self, skipped: Skipped) -> None:
        if skipped not in self.skipped:
            self.skipped.append(skipped)


def _permissions(text: str) -> dict[str, object]:
    try:
        settings = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"line {error.lineno} is not valid JSON: {error.msg}. "
            "JSON has double quotes, no comments and no comma after a last item"
        ) from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    permissions = settings.get("permissions", {}) if isinstance(settings, dict) else None
    if not isinstance(permissions, dict) or not settings.keys().isdisjoint(DECISIONS):
        raise ValueError('it does not have the form {"permissions": {"allow": [...]}}')
    return permissions


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Return a JSON object. Refuse one in which a second list of rules would hide the first."""
    keys = [key for key, _ in pairs]
    for key in ("permissions", *DECISIONS):
        if keys.count(key) > 1:
            raise ValueError(f'it has "{key}" twice. Join the two')
    return dict(pairs)


def _translated(text: str, start: str, *, restricts: bool) -> str:
    """Return a rule in our form. Raise ValueError with the reason if it has none."""
    if reason := claude_forms.skip_reason(text, restricts=restricts):
        raise ValueError(reason)
    tool = text.partition("(")[0].strip()
    if not restricts and not _CLAUDE_TOOL.fullmatch(tool):
        raise ValueError("it names none of Claude Code's tools that the room knows")
    if not restricts and re.match(r"mcp__((?!__).)*\*", tool):
        raise ValueError("Claude Code takes no wildcard for a server's name in an allow rule")
    if tool == "Bash":  # Claude Code escapes the brackets of a command when it saves a rule.
        text = re.sub(r"\\([\\()])", r"\1", text) if "\\(" in text else text
    path = _PATH_RULE.fullmatch(text)
    # A deny or ask rule of ours already reads one slash as both the root and the project.
    if path and not (restricts and start == "."):
        text = f"{path[1]}({start}{path[2]})"
    try:
        return tidy(text, restricts=restricts)
    except ValueError as error:
        problem = str(error).partition(" is wrong: ")[2].rstrip(".")
        # The advice that follows the cause may be a wider rule.
        raise ValueError(problem if restricts else problem.partition(". ")[0]) from None
