"""Installs the extension that gives Gemini CLI our hooks, since no flag can do so for a launch.

The user links it once. Each of its hooks only runs the script that a variable names, and a room
sets that variable for its own agents. So it does nothing elsewhere, and outlives our upgrades.
"""

from __future__ import annotations

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path

import platformdirs

from control_room.agents import mcp_server
from control_room.agents.hooked import BRIEF, WEEK, command_hooks
from control_room.agents.settings_file import read_settings
from control_room.base.errors import RoomError

NAME = "control-room"
LINK_COMMAND = "control-room link gemini"
UNLINK_COMMAND = f"gemini extensions uninstall {NAME}"
VARIABLE = "GEMINI_CLI_CONTROL_ROOM"
"""With this prefix, it passes the filter that Gemini CLI may put on a hook's environment."""
SERVER_VARIABLE = f"{VARIABLE}_MCP"
"""Names the MCP server's script. Gemini CLI passes over a server whose command is empty."""

_SECONDS = {
    "SessionStart": BRIEF,
    "BeforeAgent": BRIEF,
    "BeforeTool": WEEK,
    "Notification": WEEK,
    "AfterTool": BRIEF,
    "AfterAgent": BRIEF,
}


def write(folder: Path | None = None) -> Path:
    """Write the extension, by default into a folder of our own, and return where it is."""
    folder = folder or platformdirs.user_data_path("control-room") / "gemini-extension"
    hooks = {
        event: command_hooks(f'[ -z "${VARIABLE}" ] || exec sh "${VARIABLE}" {event}', wait * 1000)
        for event, wait in _SECONDS.items()
    }
    for (entry,) in hooks.values():
        entry["hooks"][0]["name"] = NAME
    (folder / "hooks").mkdir(parents=True, exist_ok=True)
    server = {"command": f"${{{SERVER_VARIABLE}:-}}", "timeout": WEEK * 1000}
    manifest = {"name": NAME, "version": "1", "mcpServers": {mcp_server.NAME: server}}
    (folder / "gemini-extension.json").write_text(json.dumps(manifest))
    (folder / "hooks" / "hooks.json").write_text(json.dumps({"hooks": hooks}, indent=2))
    return folder


def home(env: Mapping[str, str]) -> Path:
    return Path(env.get("GEMINI_CLI_HOME") or env.get("HOME") or Path.home(), ".gemini")


def record(env: Mapping[str, str]) -> Path:
    """Return the file in which Gemini CLI notes the link."""
    return home(env) / "extensions" / NAME / ".gemini-extension-install.json"


def is_linked(env: Mapping[str, str]) -> bool:
    source = read_settings(record(env)).get("source")
    return isinstance(source, str) and Path(source, "hooks", "hooks.json").is_file()


def describe_link(env: Mapping[str, str]) -> str:
    """Return what the user is told before they agree to `link`."""
    return (
        f"This runs `gemini extensions link`, which writes under {home(env)}.\n"
        "The extension holds only hooks, and they do nothing outside a room."
    )


def link(env: Mapping[str, str]) -> None:
    """Write the extension, and have Gemini CLI link it if it has not. This blocks."""
    folder = write()
    if is_linked(env):  # Writing the folder also mends a link to a deleted one.
        return
    done = subprocess.run(
        ["gemini", "extensions", "link", str(folder), "--consent"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        cwd=folder,
    )
    if not is_linked(env):
        raise RoomError(f"Gemini CLI did not link it. It said:\n{done.stdout}{done.stderr}")
