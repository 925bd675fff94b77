"""Reads a CLI's own settings, which are never written to."""

from __future__ import annotations

import json
import re
from pathlib import Path

from control_room.model import Json


def read_settings(path: Path) -> Json:
    """Return the object in a JSON file that may hold comments, or {} if it cannot be read."""
    try:
        text = re.sub(r'("(?:\\.|[^"\\])*")|//.*|/\*[\s\S]*?\*/', r"\1", path.read_text())
        found = json.loads(text)
    except (OSError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}
