"""Works out what OpenCode's own settings say about a call, and so whether the room must ask.

By default OpenCode asks about almost nothing. Adding `ask` to its settings would override the
denials of the user and of its Plan agent, so they are only read. OpenCode still applies them after
the room has decided, and a wrong guess here cannot lift a denial. No I/O.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from msgspec import Struct

from control_room.model import Json
from control_room.vendors.calls import ToolCall
from control_room.vendors.spec import CHANGING_KINDS

_RESOURCE_TOOLS = ("list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource")
_HARMLESS = (
    "read", "glob", "grep", "lsp", "skill", "task", "todowrite", "question", "plan_exit", "invalid",
    *_RESOURCE_TOOLS,
)  # fmt: skip
_PATTERN_KEYS = {
    "glob": "pattern",
    "grep": "pattern",
    "webfetch": "url",
    "websearch": "query",
    "task": "subagent_type",
    "skill": "name",
}
_OUTSIDE = "external_directory"
_BETWEEN_COMMANDS = re.compile(r"(?<![<>])&|[;|\n`()]")
_CHANGES_FOLDER = re.compile(r"(cd|pushd|popd)\b[^<>]*")
_MAY_NAME_OUTSIDE = re.compile(r"""(?:^|[\s'"])[/~]|\.\.|\$""")


class Rule(Struct, frozen=True):
    permission: str
    pattern: str
    action: Literal["allow", "ask", "deny"]

    def __str__(self) -> str:
        return f"{self.permission}: {self.pattern}"


class OwnSettings(Struct, frozen=True):
    """Holds the permissions of the OpenCode agent that makes a call."""

    agent: str
    rules: list[Rule]
    """The defaults, and then the user's. The last that matches decides."""
    written: list[Json]
    """The user's `permission` settings, which tell their rules from the defaults."""
    directory: str
    worktree: str
    """The top of the repository, or `/` outside one."""

    def rule_for(self, permission: str, text: str) -> Rule:
        found = (rule for rule in self.rules_of(permission) if _matches(rule.pattern, text))
        return next(found, Rule(permission, "*", "ask"))

    def rules_of(self, permission: str) -> Iterator[Rule]:
        return (rule for rule in reversed(self.rules) if _matches(rule.permission, permission))

    def whole(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.directory, path))

    def is_chosen(self, rule: Rule) -> bool:
        """Return whether a rule is more than a default that covers everything."""
        values = [written.get(rule.permission) for written in self.written]
        blanket = [value.get("*") if isinstance(value, dict) else value for value in values]
        return rule.pattern != "*" or rule.action in blanket


class Need(NamedTuple):
    """Says what has to happen before a call runs."""

    action: Literal["run", "ask", "refuse"]
    reason: str = ""
    """Why it is refused, or why only a person may approve it."""


def need_of(
    tool: str, call: ToolCall, settings: OwnSettings, *, asking: bool, headless: bool
) -> Need:
    """Return what a call needs. `tool` is OpenCode's name for it.

    Without `asking`, only the settings make the room ask, and not a call's power to change things.
    A headless run shows no dialog for what is missed here, so it also asks when in doubt.
    """
    agent = settings.agent
    permission = "edit" if call.rule == "Edit" else "read" if tool in _RESOURCE_TOOLS else tool
    texts = _texts(tool, call, settings)
    own = [settings.rule_for(permission, text) for text in texts]
    outside = [settings.rule_for(_OUTSIDE, f"{at}/*") for at in _outside(call, settings)]
    # Splitting a shell line takes no notice of quotes, so OpenCode has the last word on its parts.
    is_exact = call.kind != "shell" or texts[0] == "".join(call.subjects).strip()
    for rule in own + outside if is_exact else outside:
        if rule.action == "deny":
            return Need("refuse", f"OpenCode's settings for its {agent} agent deny this ({rule}).")
    asks = [rule for rule in own if rule.action == "ask" and rule.pattern != "*"]
    if call.kind == "shell":
        asks += _asks_within(texts, settings)
        if headless and _MAY_NAME_OUTSIDE.search("".join(call.subjects)):
            outside.append(settings.rule_for(_OUTSIDE, "*"))
    if asks:
        return Need("ask", f"OpenCode's own settings ask about this ({asks[0]}).")
    by_default = asking and tool not in _HARMLESS and not all(map(settings.is_chosen, own))
    if not by_default and all(rule.action == "allow" for rule in own + outside):
        return Need("run")
    if agent == "plan" and call.kind in CHANGING_KINDS:
        return Need("ask", "OpenCode is in Plan, and this may change something.")
    return Need("ask")


def name_for_rules(tool: str, servers: Sequence[str]) -> str:
    """Return `mcp__server__tool` for OpenCode's `server_tool`, and any other name as it is."""
    names = (re.sub(r"[^\w-]", "_", server, flags=re.ASCII) for server in servers)
    server = max((name for name in names if tool.startswith(f"{name}_")), key=len, default=None)
    is_built_in = tool == "apply_patch" or tool in _HARMLESS
    return tool if server is None or is_built_in else f"mcp__{server}__{tool[len(server) + 1 :]}"


def _texts(tool: str, call: ToolCall, settings: OwnSettings) -> list[str]:
    """Return the texts that OpenCode matches against its rules for this tool."""
    found = []
    if call.kind == "shell":
        parts = (part.strip() for part in _BETWEEN_COMMANDS.split("".join(call.subjects)))
        found = [part for part in parts if part and not _CHANGES_FOLDER.fullmatch(part)]
    elif tool in _PATTERN_KEYS:
        found = [str(call.input.get(_PATTERN_KEYS[tool]))]
    elif tool == "read" or call.rule == "Edit":
        found = [posixpath.relpath(settings.whole(p), settings.worktree) for p in call.subjects]
    return found or ["*"]


def _asks_within(commands: list[str], settings: OwnSettings) -> Iterator[Rule]:
    """Yield the `ask` rules for commands that follow a keyword or a brace, as in `if git push`."""
    for command in commands:
        bare = re.sub(r"^(?:(?:if|elif|then|else|while|until|do|time|[!{])\s+)+", "", command)
        rule = settings.rule_for("bash", bare)
        if rule.action == "ask" and rule.pattern != "*":
            yield rule


def _outside(call: ToolCall, settings: OwnSettings) -> Iterator[str]:
    """Yield each folder outside the project that a call names, or that holds a file it names."""
    names_folder = call.kind in ("shell", "search")
    files = call.subjects if call.rule in ("Read", "Edit") else ()
    roots = (f"{settings.directory}/", f"{settings.worktree}/")
    for path in [str(call.input.get(call.spec.folder) or "")] if names_folder else files:
        whole = settings.whole(path)
        if not f"{whole}/".startswith(roots):
            yield whole if names_folder else posixpath.dirname(whole)


def _matches(pattern: str, text: str) -> bool:
    """Return whether a text fits one of OpenCode's patterns, in which a last ` *` is optional."""
    pattern, text = pattern.replace("\\", "/"), text.replace("\\", "/")
    forms = (pattern, pattern.removesuffix(" *"))
    return any(fnmatchcase(text, form.replace("[", "[[]")) for form in forms)
