"""Writes the settings and plugin for one launch of Claude Code. The user's stay unchanged."""

from __future__ import annotations

import json
import re
from pathlib import Path

from control_room import __version__
from control_room.agents import mcp_server
from control_room.agents.claude import sandbox
from control_room.agents.hooked import WEEK, hooks_with_requests
from control_room.agents.profile import HOOK_CLIENT
from control_room.agents.sandbox.limits import Limits

_BRIEF = (
    "SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop", "StopFailure",
)  # fmt: skip


def write_launch_files(
    folder: Path, outbox: Path, *, inline: bool, limits: Limits | None
) -> list[str]:
    """Write the launch files into `folder`, and return the flags that load them."""
    # MessageDisplay starts a process for each line of a reply, so only those who need it pay.
    hooks = hooks_with_requests(*_BRIEF, *(["MessageDisplay"] if inline else []))
    # `Edit` is the only kind of rule that covers the Write tool; `//` starts an absolute path.
    allowed = [f"Edit(/{_literal(outbox)}/**)", f"mcp__{mcp_server.NAME}"]
    settings = {"permissions": {"allow": allowed}, "hooks": hooks}
    if limits:
        settings |= sandbox.settings(limits)
    module = Path(__file__).with_name("plugin.js").read_text()
    server = {**mcp_server.ENTRY, "timeout": WEEK * 1000}  # `send` and `spawn` may wait that long.
    files = {
        "settings.json": json.dumps(settings),
        "mcp.json": json.dumps({"mcpServers": {mcp_server.NAME: server}}),
        "plugin/.claude-plugin/plugin.json": json.dumps(
            {"name": "control-room", "version": __version__}
        ),
        "plugin/hooks/hooks.json": json.dumps({"modules": ["./relay.js"]}),
        "plugin/hooks/relay.js": module.replace("HOOK_CLIENT", json.dumps(HOOK_CLIENT)),
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    flags = ["--settings", str(folder / "settings.json"), "--plugin-dir", str(folder / "plugin")]
    # It takes any number of values, so a flag has to follow it.
    return ["--mcp-config", str(folder / "mcp.json"), *flags]


def _literal(path: Path) -> str:
    return re.sub(r"([*?\[\]])", r"\\\1", str(path))
