"""Reads what `init` needs to know of a project, to choose its starter rules."""

from __future__ import annotations

import json
from pathlib import Path

from control_room.base.text import decode
from control_room.rules.globs import list_folder

_NOT_OWN = ("node_modules", "vendor", "target", "build", "dist", "venv")
_MAX_FOLDERS = 200


def file_names(folder: Path) -> set[str]:
    """Return the names in a project's folder, and in the folders directly below it."""
    top = list_folder(str(folder))
    own = sorted(name for name in top if not name.startswith(".") and name not in _NOT_OWN)
    below = (name for each in own[:_MAX_FOLDERS] for name in list_folder(str(folder / each)))
    return {*top, *below}


def scripts(folder: Path) -> dict[str, str]:
    """Return the scripts of a project's package.json, or none if that cannot be read."""
    try:
        found = json.loads(decode((folder / "package.json").read_bytes()))["scripts"]
        return {name: script for name, script in found.items() if isinstance(script, str)}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}
