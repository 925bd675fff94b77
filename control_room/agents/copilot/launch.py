"""Writes the plugin for one launch of Copilot CLI. The user's settings stay unchanged."""

from __future__ import annotations

import json
import shlex
from pathlib import Path

from control_room import __version__
from control_room.agents import mcp_server
from control_room.agents.hooked import BRIEF, GUARD_COMMAND, WEEK
from control_room.agents.profile import HOOK_COMMAND, LaunchSetup
from control_room.config.settings import INHERIT
from control_room.model import Json

INSTRUCTIONS_VARIABLE = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"
_PERMISSION_FLAGS = {"allow-all": "--allow-all", "assisted": "--assisted-approval"}


def write_launch_files(setup: LaunchSetup) -> list[str]:
    """Write the launch files, and return the flags that load them."""
    hooks = {
        "userPromptSubmitted": _hook("userPromptSubmitted", HOOK_COMMAND, BRIEF),
        "preToolUse": _hook("preToolUse", GUARD_COMMAND, WEEK),
        "postToolUse": _hook("postToolUse", HOOK_COMMAND, BRIEF),
    }
    manifest = {"name": "control-room", "version": __version__, "hooks": "hooks.json"}
    server = {**mcp_server.ENTRY, "tools": ["*"], "deferTools": "never", "timeout": WEEK * 1000}
    files = {
        "plugin/plugin.json": json.dumps(manifest),
        "plugin/hooks.json": json.dumps({"version": 1, "hooks": hooks}),
        "plugin/.github/instructions/room.instructions.md": setup.instructions,
    }
    for name, text in files.items():
        (setup.files / name).parent.mkdir(parents=True, exist_ok=True)
        (setup.files / name).write_text(text)
    return [
        f"--plugin-dir={plugin_folder(setup)}",
        f"--additional-mcp-config={json.dumps({'mcpServers': {mcp_server.NAME: server}})}",
        f"--allow-tool={mcp_server.NAME}",
    ]


def plugin_folder(setup: LaunchSetup) -> Path:
    return setup.files / "plugin"


def _hook(name: str, command: str, timeout: int) -> list[Json]:
    """Return a hook's settings. Copilot's events do not say which hook they are for, so we do."""
    start = shlex.quote(f'{{"hook_event_name":"{name}","fields":')
    line = f"{{ printf %s {start}; cat; printf '}}'; }} | {command}"
    return [{"type": "command", "bash": line, "timeoutSec": timeout}]


def mode_flags(mode: str | None) -> list[str]:
    """Return the flags for a `permission_mode`. No flag makes Copilot ask against its settings."""
    return [] if mode in (None, INHERIT) else [_PERMISSION_FLAGS.get(str(mode), f"--mode={mode}")]
