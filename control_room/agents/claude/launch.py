"""Writes the settings and plugin for one launch of Claude Code. The user's stay unchanged."""

from __future__ import annotations

import json
import re
from pathlib import Path

from control_room import __version__
from control_room.agents import mcp_server
from control_room.agents.claude import sandbox
from control_room.agents.hooked import GUARD_COMMAND, WEEK, hooks_with_requests
from control_room.agents.profile import HOOK_CLIENT, HOOK_COMMAND, LaunchSetup

_BRIEF = (
    "SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop", "StopFailure",
)  # fmt: skip
_MODULES = ("plugin.js", "tool_hooks.js")


def write_launch_files(setup: LaunchSetup) -> list[str]:
    """Write the launch files, and return the flags that load them."""
    folder, outbox, inline = setup.files, setup.outbox, setup.settings.inline
    # A headless run would wait for messages that never come, so it loads only the tool hooks.
    module = "tool_hooks.js" if setup.settings.headless else "plugin.js"
    # MessageDisplay starts a process for each line of a reply, so only those who need it pay.
    hooks = hooks_with_requests(*_BRIEF, *(["MessageDisplay"] if inline else []))
    # `Edit` is the only kind of rule that covers the Write tool; `//` starts an absolute path.
    allowed = [f"Edit(/{_literal(outbox)}/**)", f"mcp__{mcp_server.NAME}"]
    settings = {"permissions": {"allow": allowed}, "hooks": hooks}
    if setup.sandbox:
        settings |= sandbox.settings(setup.sandbox)
    server = {**mcp_server.ENTRY, "timeout": WEEK * 1000}  # `send` and `spawn` may wait that long.
    files = {
        "settings.json": json.dumps(settings),
        "mcp.json": json.dumps({"mcpServers": {mcp_server.NAME: server}}),
        "plugin/.claude-plugin/plugin.json": json.dumps(
            {"name": "control-room", "version": __version__}
        ),
        "plugin/hooks/hooks.json": json.dumps({"modules": [f"./{module}"]}),
        **{f"plugin/hooks/{name}": _plugin_source(name, setup) for name in _MODULES},
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    flags = ["--settings", str(folder / "settings.json"), "--plugin-dir", str(folder / "plugin")]
    # It takes any number of values, so a flag has to follow it.
    return ["--mcp-config", str(folder / "mcp.json"), *flags]


def _plugin_source(name: str, setup: LaunchSetup) -> str:
    """Return one of the plugin's modules, with this launch's values in place of their names."""
    values = {
        "HOOK_CLIENT": HOOK_CLIENT,
        "HOOK_COMMAND": HOOK_COMMAND,
        "GUARD_COMMAND": GUARD_COMMAND,
        "ROOM_SOCKET": setup.env["CONTROL_ROOM_SOCKET"],
    }
    source = Path(__file__).with_name(name).read_text()
    return re.sub("|".join(values), lambda found: json.dumps(values[found[0]]), source)


def _literal(path: Path) -> str:
    return re.sub(r"([*?\[\]])", r"\\\1", str(path))
