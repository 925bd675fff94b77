"""The settings and the plugin that Claude Code gets for one launch. The user's own stay as is."""

from __future__ import annotations

import json
import re
from pathlib import Path

from control_room import __version__
from control_room.agents.profile import HOOK_CLIENT, HOOK_COMMAND

_WEEK = 7 * 24 * 3600
_HOOKS = {
    "SessionStart": 30,
    "UserPromptSubmit": 30,
    "PermissionRequest": _WEEK,
    "PostToolUse": 30,
    "PostToolUseFailure": 30,
    "Stop": 30,
    "StopFailure": 30,
}


def write_launch_files(folder: Path, outbox: Path) -> list[str]:
    """Write them into `folder`, and return the flags that load them."""
    settings = {
        # `Edit` is the only kind of rule that covers the Write tool; `//` starts an absolute path.
        "permissions": {"allow": [f"Edit(/{_literal(outbox)}/**)"]},
        "hooks": {
            event: [{"hooks": [{"type": "command", "command": HOOK_COMMAND, "timeout": seconds}]}]
            for event, seconds in _HOOKS.items()
        },
    }
    module = Path(__file__).with_name("claude_plugin.js").read_text()
    files = {
        "settings.json": json.dumps(settings),
        "plugin/.claude-plugin/plugin.json": json.dumps(
            {"name": "control-room", "version": __version__}
        ),
        "plugin/hooks/hooks.json": json.dumps({"modules": ["./relay.js"]}),
        "plugin/hooks/relay.js": module.replace("LISTENER", json.dumps([*HOOK_CLIENT, "listen"])),
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return ["--settings", str(folder / "settings.json"), "--plugin-dir", str(folder / "plugin")]


def _literal(path: Path) -> str:
    return re.sub(r"([*?\[\]])", r"\\\1", str(path))
