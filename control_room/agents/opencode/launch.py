"""Writes the plugins for one launch of OpenCode. The user's settings stay unchanged."""

from __future__ import annotations

import json
import shutil
from collections.abc import Mapping
from pathlib import Path

from control_room.agents import mcp_server
from control_room.agents.hooked import WEEK
from control_room.agents.profile import LaunchSetup
from control_room.agents.settings_file import parse_settings
from control_room.base.errors import RoomError
from control_room.model import Json

CONTENT, TUI_FILE = "OPENCODE_CONFIG_CONTENT", "OPENCODE_TUI_CONFIG"
_MODULES = ("room.js", "server.js", "tui.js")
_LOCK = "**"
"""A run with no screen denies this pattern, which is every tool, until our plugin lifts that."""


def write_launch_files(setup: LaunchSetup) -> dict[str, str]:
    """Write the launch files, and return the variables that load them after the user's plugins."""
    folder, headless = setup.files / "opencode", setup.settings.headless
    (folder / "usage").mkdir(parents=True, exist_ok=True)
    for name in _MODULES:
        shutil.copyfile(Path(__file__).with_name(name), folder / name)
    # `send` and `spawn` may wait for as long as a person takes.
    server = {"type": "local", "command": mcp_server.COMMAND, "timeout": WEEK * 1000}
    options = {
        "headless": headless,
        "instructions": str(setup.files / "instructions.md"),
        "lock": _LOCK,
        "mcp": {mcp_server.NAME: server},
        "records": str(folder / "usage"),
        "usersVariables": {name: setup.env.get(name, "") for name in (CONTENT, TUI_FILE)},
    }
    (folder / "options.json").write_text(json.dumps(options))
    if headless:
        return {CONTENT: json.dumps(locked_content(setup.env, folder / "server.js"))}
    content = _with_plugin(_users_content(setup.env), folder / "server.js")
    screen = _with_plugin(_users_screen_settings(setup.env, setup.cwd), folder / "tui.js")
    (folder / "tui.json").write_text(json.dumps(screen))
    return {CONTENT: json.dumps(content), TUI_FILE: str(folder / "tui.json")}


def find_problem(env: Mapping[str, str], folder: Path) -> str | None:
    """Return the variable that would keep our plugins from loading, with its fix, or None."""
    if env.get("OPENCODE_PURE", "").lower() in ("1", "true", "yes", "on"):
        return "OPENCODE_PURE turns off the plugins that the room needs. Unset it."
    try:
        _users_content(env)
        _users_screen_settings(env, folder)
    except RoomError as error:
        return str(error)
    return None


def locked_content(env: Mapping[str, str], module: Path) -> Json:
    """Return the settings in the user's variable with a plugin, without which no tool runs."""
    content = _with_plugin(_users_content(env), module)
    own = content.get("permission", {})
    own = own if isinstance(own, dict) else {"*": own}
    return content | {"permission": own | {_LOCK: "deny"}}


def _with_plugin(settings: Json, module: Path) -> Json:
    return settings | {"plugin": [*settings.get("plugin", ()), module.as_uri()]}


def _users_content(env: Mapping[str, str]) -> Json:
    return _parse(env.get(CONTENT) or "{}", CONTENT)


def _users_screen_settings(env: Mapping[str, str], folder: Path) -> Json:
    """Return the file that the user's variable names, with its plugins' paths made absolute."""
    if not env.get(TUI_FILE) or not (path := folder / env[TUI_FILE]).is_file():
        return {}  # OpenCode also passes over a file that is missing.

    def absolute(plugin: object) -> object:
        if isinstance(plugin, list) and plugin:
            return [absolute(plugin[0]), *plugin[1:]]
        is_relative = isinstance(plugin, str) and plugin.startswith(".")
        return (path.parent / str(plugin)).as_uri() if is_relative else plugin

    settings = _parse(path.read_text(errors="replace"), str(path))
    return settings | {"plugin": [absolute(plugin) for plugin in settings.get("plugin", ())]}


def _parse(text: str, source: str) -> Json:
    try:
        settings = parse_settings(text)
        if not isinstance(settings.get("plugin", []), list):
            raise ValueError("its `plugin` is not a list")
    except ValueError as error:
        raise RoomError(
            f"The room cannot add its plugin to {source}: {error}. Correct it, or remove it."
        ) from None
    return settings
