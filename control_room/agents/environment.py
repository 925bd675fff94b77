"""Builds the environment that an agent's program starts with."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from control_room.base.paths import MARK_VARIABLE, RoomPaths
from control_room.vendors import CLIS

# These describe the terminal, or the agent, that the room happened to be started from.
_FOREIGN = (
    "AGENT_RELAY_SPAWNER", "ALACRITTY_", "COLUMNS",
    "GHOSTTY_", "ITERM_", "KITTY_", "KONSOLE_", "LC_TERMINAL", "LINES", "RELAY_SOCKET", "STY",
    "TERMCAP", "TERM_PROGRAM", "TERM_SESSION_ID", "TMUX", "VTE_VERSION", "WEZTERM_", "WT_SESSION",
    "ZELLIJ", *(name for cli in CLIS.values() for name in cli.session_env),
)  # fmt: skip


def room_environment(inherited: Mapping[str, str], paths: RoomPaths) -> dict[str, str]:
    """Return the variables that all the agents of a room share."""
    env = {name: value for name, value in inherited.items() if not _is_foreign(name)}
    return env | {
        "TERM": "xterm-256color",
        "COLORTERM": "truecolor",
        "PATH": f"{env.get('PATH', os.defpath)}{os.pathsep}{paths.bin}",
        "SSH_AUTH_SOCK": str(paths.runtime("ssh")),
        "CONTROL_ROOM_CONFIG": str(paths.config),
        "CONTROL_ROOM_SOCKET": str(paths.runtime("sock")),
        MARK_VARIABLE: str(paths.state),
    }


def agent_environment(
    name: str, cwd: Path, outbox: Path, instructions: Path, spawner: str | None
) -> dict[str, str]:
    """Return the variables that tell one agent its name and its files."""
    env = {
        "PWD": str(cwd),
        "AGENT_RELAY_NAME": name,
        "RELAY_AGENT_NAME": name,
        "AGENT_RELAY_OUTBOX": str(outbox),
        "CONTROL_ROOM_INSTRUCTIONS": str(instructions),
    }
    return env | {"AGENT_RELAY_SPAWNER": spawner} if spawner else env


def _is_foreign(name: str) -> bool:
    return any(
        name == known or name.startswith(known if known.endswith("_") else known + "_")
        for known in _FOREIGN
    )
