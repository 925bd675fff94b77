"""Turns an agent's limits into Claude Code's sandbox settings, and finds what overrides them."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from control_room.agents.claude.checks import ClaudeChecks
from control_room.agents.sandbox.limits import Limits
from control_room.agents.sandbox.support import own_arguments
from control_room.agents.settings_file import read_settings
from control_room.base import system
from control_room.config.settings import AgentSettings
from control_room.model import Json

LINUX_PROGRAMS = ("bwrap", "socat")


def settings(limits: Limits) -> Json:
    """Return the settings that confine a launch. Each switch overrides the user's own."""
    return {
        "env": dict(limits.env),
        "sandbox": {
            "enabled": True,
            "failIfUnavailable": True,
            "autoAllowBashIfSandboxed": True,
            "filesystem": {
                "disabled": False,
                "allowWrite": [str(path) for path in limits.write],
                "denyWrite": [str(path) for path in (*limits.read_only, *limits.reserved)],
                "denyRead": [str(path) for path in limits.hide],
            },
            "network": {
                "allowedDomains": list(limits.hosts),
                "allowAllUnixSockets": False,
                # On Linux each command has a loopback of its own, and needs no switch.
                "allowLocalBinding": system.MACOS,
            },
            "credentials": {
                "envVars": [{"name": name, "mode": "deny"} for name in limits.secret_variables]
            },
        },
    }


def conflict(agent: AgentSettings, env: Mapping[str, str], folder: Path) -> str | None:
    """Return the setting that would override our sandbox, with its fix, or None."""
    if any(word.partition("=")[0] == "--settings" for word in own_arguments(agent)):
        return "Its own --settings replaces the room's. Move those settings to a file in .claude."
    for path in ClaudeChecks(env, folder).settings_files():
        match _section(path) if "/managed-settings." in str(path) else {}:
            case (
                {"enabled": False}
                | {"filesystem": {"disabled": True}}
                | {"network": {"allowAllUnixSockets": True}}
            ):
                return f"{path} turns off all or part of the sandbox. Ask your administrator."
    return None


def exemptions(env: Mapping[str, str], folder: Path) -> list[str]:
    """Return the start of each command that `excludedCommands` runs unconfined."""
    lists = [
        _section(path).get("excludedCommands")
        for path in ClaudeChecks(env, folder).settings_files()
    ]
    patterns = [str(item) for items in lists if isinstance(items, list) for item in items]
    return [pattern.partition("*")[0].rstrip(": ") for pattern in patterns]


def _section(path: Path) -> Json:
    section = read_settings(path).get("sandbox")
    return section if isinstance(section, dict) else {}
