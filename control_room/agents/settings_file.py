"""Reads a CLI's own settings, which are never written to."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from pathlib import Path

from control_room.model import Json

_TEXT = r'("(?:\\.|[^"\\])*")'


def cli_home(env: Mapping[str, str], variable: str, name: str) -> Path:
    """Return the folder that a variable names, or else the one of this name in the home folder."""
    return Path(env.get(variable) or Path(env.get("HOME") or Path.home(), name))


def parse_settings(text: str) -> Json:
    """Return the object in JSON that may hold comments and trailing commas, or raise ValueError."""
    text = re.sub(_TEXT + r"|//.*|/\*[\s\S]*?\*/", r"\1", text)
    found = json.loads(re.sub(_TEXT + r"|,(?=\s*[]}])", r"\1", text))
    if not isinstance(found, dict):
        raise ValueError("it is not a JSON object")
    return found


def read_settings(path: Path) -> Json:
    """Return the object in a JSON file that may hold comments, or {} if it cannot be read."""
    try:
        return parse_settings(path.read_text())
    except (OSError, ValueError):
        return {}
