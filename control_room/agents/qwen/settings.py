"""Writes the settings for one launch of Qwen Code. The user's settings stay unchanged.

Ours take the place of the system defaults, which is the layer that every other overrides. So they
are a copy of the real defaults with our hooks and server added.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

from control_room.agents import mcp_server
from control_room.agents.hooked import BRIEF, GUARD_COMMAND, WEEK, command_hooks
from control_room.agents.profile import HOOK_COMMAND, LaunchSetup
from control_room.agents.settings_file import parse_settings
from control_room.base import system
from control_room.base.errors import RoomError
from control_room.model import Json

DEFAULTS_VARIABLE = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
NESTED_VARIABLE = "QWEN_CODE"
"""It marks a copy that the agent started from its shell, whose turns are not the agent's."""
_SYSTEM = "/Library/Application Support/QwenCode" if system.MACOS else "/etc/qwen-code"
_BRIEF_HOOKS = (
    "SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "StopFailure", "Notification",
)  # fmt: skip
_WEEK_IN_MS = WEEK * 1000
"""Qwen Code reads a timeout of 1000 or more as milliseconds."""


def write_defaults(setup: LaunchSetup) -> Path:
    """Write this launch's system defaults, and return their path."""
    real, path = defaults_file(setup.env), setup.files / "system-defaults.json"
    try:
        theirs = parse_settings(real.read_text()) if real.exists() else {}
        path.write_text(json.dumps(with_ours(theirs, inline=setup.settings.inline)))
    except (ValueError, TypeError, AttributeError) as error:
        raise RoomError(
            f"Qwen Code's defaults in {real} are malformed ({error}). Mend them."
        ) from None
    return path


def with_ours(defaults: Json, *, inline: bool) -> Json:
    """Return the system defaults with our hooks and our server after their own."""
    unless_nested = f'[ -n "${NESTED_VARIABLE}" ] || exec {HOOK_COMMAND}'
    brief = (*_BRIEF_HOOKS, *(["MessageDisplay"] if inline else []))
    ours = {event: command_hooks(unless_nested, BRIEF) for event in brief} | {
        "PermissionRequest": command_hooks(unless_nested, _WEEK_IN_MS),
        "PreToolUse": command_hooks(GUARD_COMMAND, _WEEK_IN_MS),
    }
    hooks = defaults.get("hooks", {})
    server = {**mcp_server.ENTRY, "trust": True, "alwaysLoadTools": True, "timeout": _WEEK_IN_MS}
    return defaults | {
        "hooks": hooks | {event: hooks.get(event, []) + ours[event] for event in ours},
        "mcpServers": defaults.get("mcpServers", {}) | {mcp_server.NAME: server},
    }


def system_file(env: Mapping[str, str]) -> Path:
    return Path(env.get("QWEN_CODE_SYSTEM_SETTINGS_PATH") or Path(_SYSTEM, "settings.json"))


def defaults_file(env: Mapping[str, str]) -> Path:
    return Path(env.get(DEFAULTS_VARIABLE) or system_file(env).with_name("system-defaults.json"))
