"""Reads a CLI's own settings, which are never written to."""

from __future__ import annotations

import json
import re
from pathlib import Path

from control_room.model import Json


def parse_settings(text: str) -> Json:
    """Return the object in a JSON text that may hold comments. Raise ValueError if it has none."""
    found = json.loads(re.sub(r'("(?:\\.|[^"\\])*")|//.*|/\*[\s\S]*?\*/', r"\1", text))
    if not isinstance(found, dict):
        raise ValueError("it is not a JSON object")
    return found


def read_settings(path: Path) -> Json:
    """Return the object in a JSON file that may hold comments, or {} if it cannot be read."""
    try:
        return parse_settings(path.read_text())
    except (OSError, ValueError):
        return {}
