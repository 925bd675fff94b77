"""Parses a rule, which is `Tool` or `Tool(pattern)`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache

from msgspec import Struct

from control_room.base.text import excerpt, suggestion
from control_room.rules import claude_forms, mistakes
from control_room.rules.commands import CommandPattern
from control_room.rules.files import tidy_path
from control_room.rules.programs import names
from control_room.rules.sets import SETS
from control_room.rules.urls import tidy_url
from control_room.vendors import tool_spec
from control_room.vendors.calls import rule_name

TOOLS = (
    "Bash", "Read", "Edit", "WebFetch", "Spawn", "Release", "Agent", "Skill", "Unsandboxed",
    "Reach",
)  # fmt: skip
"""The tools whose rules take a pattern."""
MAX_LENGTH = 2000

_OTHER_TOOLS = names("WebSearch TodoWrite AskUserQuestion ExitPlanMode PowerShell").union(SETS)
_QUOTED_OR_BLANK = re.compile(r"""(\$'(?:[^'\\]|\\.)*'|'[^']*'|"(?:[^"\\]|\\.)*"|\\.)|[ \t]+""")
_DELETES_BRANCH = re.compile(r"\bpush( -\S+)* [^-\s]\S*( \S+)* :\*$")
"""In `git push origin :*` the colon starts an argument, and is not Claude Code's `:*`."""


class Rule(Struct, frozen=True):
    """Holds one parsed rule."""

    tool: str
    pattern: str | None = None
    commands: tuple[str, ...] = ()
    """The patterns that a rule such as `Bash(curl * | sh)` joins.

    Such a rule, like a skipped one, has its whole text as its `tool`, which no call has.
    """

    def __str__(self) -> str:
        return self.tool if self.pattern is None else f"{self.tool}({self.pattern})"


@lru_cache(maxsize=4096)  # Working out an offer compiles the same rules many times.
def parse(text: str) -> Rule:
    """Read a rule that is in force. Raises ValueError, which names the cause and the fix."""
    with _naming(text):
        _check_length(text.strip())
        if claude_forms.skip_reason(text, restricts=False):
            return Rule(text.strip(), commands=_joined_commands(text))
        rule = _parse(text.strip())
        _check_length(str(rule))  # This spelling is kept and read again, and may be the longer.
    return rule


def tidy(text: str, *, restricts: bool = False) -> str:
    """Return the canonical spelling of a rule that a person gives.

    Raises ValueError as `parse` does, and also for a likely mistake. `restricts` is for
    a deny or ask rule, the only kind in which `//path` differs from `/path`.
    """
    with _naming(text):
        _check_length(text.strip())
        mistakes.check_text(text.strip())
        if reason := claude_forms.skip_reason(text, restricts=restricts):
            raise ValueError(f"it would have no effect, as {reason}")
        if restricts and _joined_commands(text):
            return text.strip()
        tool, bracket, rest = text.strip().partition("(")
        if tool in claude_forms.SEARCH_TOOLS and rest not in ("", "*)"):
            text = tool if rest == "**)" else f"Read{bracket}{rest}"
        _parse(text.strip())  # `parse` also takes the forms that only an allow list skips.
    rule = parse(text)
    if rule.pattern is None:
        return str(rule)
    with _naming(text):
        tool = "Bash" if rule.tool == "Unsandboxed" else rule.tool
        mistakes.check_pattern(tool, rule.pattern, restricts=restricts)
    if rule.tool in ("Read", "Edit") and not restricts and rule.pattern.startswith("//"):
        return str(Rule(rule.tool, rule.pattern[1:]))
    return str(rule)


def tidy_setting(text: str, *, restricts: bool = False) -> str:
    """Return a rule of a settings file as `tidy` does, but keep one that is skipped as it is."""
    if not claude_forms.skip_reason(text, restricts=restricts):
        return tidy(text, restricts=restricts)
    with _naming(text):
        mistakes.check_text(text.strip())
    return str(parse(text))


def tidy_all(texts: Iterable[str]) -> list[str]:
    """Return allow rules as `tidy` does. Raises ValueError with a line for each wrong one."""
    rules, problems = [], []
    for text in texts:
        try:
            rules.append(tidy(text))
        except ValueError as error:
            problems.append(str(error))
    if problems:
        raise ValueError("\n".join(problems))
    return rules


def split_at_commas(rule: Rule) -> list[Rule]:
    """Return a rule for each item, if a pattern's commas could be those of a list."""
    pattern = rule.pattern or ""
    is_list = rule.tool in ("Read", "Edit") and re.search(r"(?<!\\),", pattern)
    if rule.tool == "Bash" and not re.search(r"""[*'"\\]""", pattern):
        is_list = re.search(r"^\S*,|, ", pattern)
    rules = []
    for item in mistakes.items(pattern) if is_list else []:
        with suppress(ValueError):  # Then the commas are part of one name or command.
            rules.append(parse(f"{rule.tool}({item})"))
    return rules


def unknown_tool(text: str) -> str | None:
    """Return the tool that a valid rule names, if it is none that the room knows of."""
    tool = parse(text).tool
    if "(" in tool or tool in claude_forms.SEARCH_TOOLS:
        return None
    return None if tool in TOOLS or tool in _OTHER_TOOLS or tool.startswith("mcp__") else tool


@contextmanager
def _naming(text: str) -> Iterator[None]:
    """Put the rule in front of the message of a ValueError."""
    try:
        yield
    except ValueError as error:
        ending = "" if str(error).endswith("?") else "."
        raise ValueError(f"The rule {excerpt(text)!r} is wrong: {error}{ending}") from None


def _check_length(text: str) -> None:
    if len(text) > MAX_LENGTH:
        raise ValueError(f"it is longer than {MAX_LENGTH} characters. Shorten it with *")


def _joined_commands(text: str) -> tuple[str, ...]:
    """Return the patterns that a Bash rule joins, or none unless each is a valid one."""
    try:
        return tuple(map(_command, claude_forms.joined_commands(text)))
    except ValueError:
        return ()


def _parse(text: str) -> Rule:
    if re.search(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]", text):
        raise ValueError(
            "it holds a line break or a control character. "
            "Write each rule on one line, as an item of a list"
        )
    name, bracket, rest = text.partition("(")
    if bool(bracket) != text.endswith(")"):
        raise ValueError(
            "its brackets do not pair up. Write Tool(pattern), as in Bash(git status), with one "
            "path or command to a rule. In YAML, quote a rule that holds a comma or a #"
        )
    tool = _tool(name.strip())
    if not bracket or (tool not in TOOLS and rest.strip() == "*)"):
        return Rule(tool)
    if tool not in TOOLS:
        hint = suggestion(tool, TOOLS)
        raise ValueError(
            f"{tool} takes no pattern.{hint or ' Remove the rule, unless you mean its every call'}"
        )
    pattern = rest[:-1].strip()
    if not pattern:
        raise ValueError(f"its pattern is empty. For every call, write just {tool}")
    return Rule(tool) if pattern == "*" and tool not in ("Read", "Edit") else _rule(tool, pattern)


def _rule(tool: str, pattern: str) -> Rule:
    if tool in ("Bash", "Unsandboxed"):
        return Rule(tool, _command(pattern))
    bare = re.sub(r"\\.", "", pattern)
    if bare.count("(") != bare.count(")"):
        raise ValueError("its brackets do not pair up. Write a lone one as \\( or \\)")
    if tool in ("Read", "Edit"):
        return Rule(tool, tidy_path(pattern))
    if tool == "WebFetch":
        return Rule(tool, tidy_url(pattern))
    if tool == "Reach":
        if not re.fullmatch(r"(\*\.)?[\w-]+(\.[\w-]+)*", pattern, re.ASCII):
            raise ValueError(
                "its pattern is one host without a scheme, port or path, as in Reach(*.example.com)"
            )
        return Rule(tool, pattern.lower())
    if tool == "Skill":  # Claude Code ends a name with ` *` to accept any arguments.
        pattern = pattern.removesuffix(" *").removeprefix("/")
    if tool in ("Agent", "Skill") and pattern and "," not in pattern:
        return Rule(tool, pattern)
    if not pattern or re.search(r"[\s,]", pattern):
        raise ValueError(f"its pattern is one agent's name, as in {tool}(Worker*)")
    return Rule(tool, pattern)


def _command(pattern: str) -> str:
    CommandPattern(pattern)
    if "$(" not in pattern and "${" not in pattern and "`" not in pattern:
        # A substitution has to match letter for letter, blanks included.
        pattern = _QUOTED_OR_BLANK.sub(lambda found: found[1] or " ", pattern)
    if _DELETES_BRANCH.search(pattern):
        return pattern
    return re.sub(r"(?<=[^\\ ]) ?:\*$", " *", pattern)


def _tool(name: str) -> str:
    if name in claude_forms.SEARCH_TOOLS:
        return name
    if re.fullmatch(r"mcp__[\w.*-]+", name) and (
        "*" in name.removesuffix("__*") or name == "mcp__*"
    ):
        return name
    if name.startswith("mcp_"):
        found = re.fullmatch(r"mcp__[^\W_][\w.-]*?(__\*)?", name)
        if not found or name.endswith("__"):
            raise ValueError("write mcp__server for all of a server's tools, or mcp__server__tool")
        return name.removesuffix("__*")
    if tool_spec(name).kind == "search":
        raise ValueError(f"{name} counts as Read, like every tool that reads files. Write Read")
    tool = rule_name(name)
    if tool in TOOLS or tool in _OTHER_TOOLS:
        return tool
    known = sorted({*TOOLS, *_OTHER_TOOLS, "Write", "MultiEdit", "NotebookEdit"})
    if meant := next((other for other in known if _is_typo(name, other)), None):
        raise ValueError(f"there is no tool {name}. Did you mean {meant}?")
    if not re.fullmatch(r"[A-Z][A-Za-z0-9]*", name):
        raise ValueError(
            f"{excerpt(name)!r} is no tool's name. Use one of {', '.join(TOOLS)}, as in "
            "Bash(git status), or mcp__server__tool, or another tool's name in CamelCase"
        )
    return name


def _is_typo(name: str, tool: str) -> bool:
    """Return whether two names differ only by case and one changed, added or moved letter."""
    typed, meant = name.lower(), tool.lower()
    shorter = [{w, *(w[:at] + w[at + 1 :] for at in range(len(w)))} for w in (typed, meant)]
    return not shorter[0].isdisjoint(shorter[1])
