"""Gives the variables that make `opencode acp` safe to run.

Left alone, it asks about nothing, and serves its whole API on a local port with no password. Every
ACP agent gets these variables, since any command may be a script that starts OpenCode.
"""

from __future__ import annotations

import json
import secrets
from collections.abc import Mapping
from pathlib import Path

from control_room.agents.settings_file import parse_settings
from control_room.base.errors import RoomError

_SETTINGS = "OPENCODE_CONFIG_CONTENT"
_PLUGIN = Path(__file__).with_suffix(".js")


def variables(env: Mapping[str, str]) -> dict[str, str]:
    """Return a new password for the port, and the settings in `env` with our plugin added."""
    try:
        settings = parse_settings(env.get(_SETTINGS) or "{}")
        settings["plugin"] = [*settings.get("plugin", []), _PLUGIN.as_uri()]
    except (ValueError, TypeError):
        raise RoomError(f"${_SETTINGS} is not a JSON object. Correct it, or unset it.") from None
    return {_SETTINGS: json.dumps(settings), "OPENCODE_SERVER_PASSWORD": secrets.token_urlsafe()}
