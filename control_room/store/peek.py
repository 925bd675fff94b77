"""Reading a stopped room's database, without changing it."""

from __future__ import annotations

import contextlib
import json
import sqlite3
from pathlib import Path
from typing import Any

from control_room.errors import RoomError


def peek_fact(path: Path, key: str) -> Any:
    if not path.exists():
        return None
    try:
        with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
            row = db.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()
    except sqlite3.Error as error:
        raise RoomError(f"Cannot read the room's database {path}: {error}.") from None
    return json.loads(row[0]) if row else None
