"""Tells whether Control Room was installed anew under a running room."""

from __future__ import annotations

import contextlib
from pathlib import Path

import control_room

RESTART = "control-room down && control-room"
UPGRADED = f"Control Room was upgraded while this room ran. To finish that, run: {RESTART}"


def _build() -> str:
    """Return a mark of this install. Installs from git share a version, but not file times."""
    with contextlib.suppress(OSError):
        return str(Path(control_room.__file__).stat().st_mtime_ns)
    return "removed"


BUILD = _build()
"""Names the installation that this process was started from."""


def has_changed() -> bool:
    return _build() != BUILD


def upgrade_warning() -> str | None:
    return UPGRADED if has_changed() else None
