"""Turns an agent's limits into a Codex permission profile, and finds what overrides it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from control_room.agents.codex.launch import setting
from control_room.agents.sandbox.limits import Limits
from control_room.agents.sandbox.locations import home_of
from control_room.agents.sandbox.support import own_arguments
from control_room.config.settings import AgentSettings

LINUX_PROGRAMS = ("bwrap",)
PROFILE = "control-room"
MODES = ("read-only", "workspace-write", "danger-full-access")
"""Codex's own sandboxes, none of which combines with a profile."""

_OVERRIDES = re.compile(
    r"(-s|--sandbox|--yolo|--full-auto|--approve-for-me|-P|--permission-profile)(=|$)|-s[rwd]"
    r"|--dangerously-bypass-approvals|(-c|--config=)?['\"]?"
    r"(sandbox_mode|default_permissions|permissions[.=]|(features\.)?network_proxy)"
)
_PREFIX_RULE = re.compile(r"^\s*prefix_rule\s*\((.*?)\)\s*(?:#.*?)?$", re.DOTALL | re.MULTILINE)
_LEADING_WORDS = re.compile(r"""pattern\s*=\s*\[((?:\s*"[^"\\]*"\s*,?)*)""")


def flags(limits: Limits) -> list[str]:
    """Return the flags that confine a launch."""
    filesystem = {":root": "read"}
    for access, paths in (
        ("write", limits.write),
        ("read", limits.read_only),
        ("deny", limits.hide),
    ):
        filesystem |= dict.fromkeys(map(str, paths), access)
    # Without local binding, a call to its own port would be sent to the proxy outside.
    network = {
        "enabled": True,
        "allow_local_binding": True,
        "domains": dict.fromkeys(limits.hosts, "allow"),
    }
    variables = dict.fromkeys(limits.secret_variables, "")
    variables |= {**limits.env, "TMPDIR": str(limits.temporary)}
    return [
        *setting("default_permissions", PROFILE),
        *setting("features.network_proxy", True),
        *setting(f"permissions.{PROFILE}", {"filesystem": filesystem, "network": network}),
        *setting("shell_environment_policy.set", variables),
    ]


def conflict(agent: AgentSettings, env: Mapping[str, str], folder: Path) -> str | None:
    """Return the setting that would override our sandbox, with its fix, or None."""
    if agent.permission_mode in MODES:
        return f"`permission_mode: {agent.permission_mode}` replaces the room's sandbox. Remove it."
    for word in own_arguments(agent):
        if _OVERRIDES.match(word):
            return f"Its argument {word} replaces the room's sandbox. Remove it."
    return None


def exemptions(env: Mapping[str, str], folder: Path) -> list[str]:
    """Return the start of each command that one of Codex's own allow rules runs unconfined."""
    homes = [Path(env.get("CODEX_HOME") or home_of(env) / ".codex"), Path("/etc/codex")]
    homes += [place / ".codex" for place in (folder, *folder.parents)]
    files = [file for home in dict.fromkeys(homes) for file in home.glob("rules/*.rules")]
    found = []
    for file in filter(Path.is_file, files):
        for rule in _PREFIX_RULE.findall(file.read_text(errors="replace")):
            if not re.search(r"""decision\s*=\s*["'](prompt|forbidden)""", rule):
                leading = _LEADING_WORDS.search(rule)
                found.append(" ".join(re.findall(r'"([^"]*)"', leading[1])) if leading else "")
    return found
