"""Reads the text preview that a prompt from outside the room has in place of input. No I/O."""

from __future__ import annotations

import msgspec

from control_room.base.json_limits import check_json
from control_room.model import Json


def read_preview(preview: str, otherwise: Json) -> Json:
    """Return the previewed input, or the fallback if it is cut short or too large."""
    try:
        check_json(data := preview.encode())
        return msgspec.json.decode(data, type=Json)
    except ValueError:
        return otherwise
