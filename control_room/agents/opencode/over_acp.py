"""Gives the variables that make `opencode acp` safe to run.

Left alone, it asks about nothing, and serves its whole API on a local port with no password. Every
ACP agent gets these variables, since any command may be a script that starts OpenCode.
"""

from __future__ import annotations

import json
import secrets
from collections.abc import Mapping
from pathlib import Path

from control_room.agents.opencode.launch import CONTENT, locked_content


def variables(env: Mapping[str, str]) -> dict[str, str]:
    """Return a new password for the port, and the settings in `env` with our plugin added."""
    settings = locked_content(env, Path(__file__).with_suffix(".js"))
    return {CONTENT: json.dumps(settings), "OPENCODE_SERVER_PASSWORD": secrets.token_urlsafe()}
