"""A prompt from outside the room brings only a preview of its input, as text. No I/O."""

from __future__ import annotations

import msgspec

from control_room.base.json_limits import check_json
from control_room.model import Json


def read_preview(preview: str, otherwise: Json) -> Json:
    """The input, unless the preview was cut short or is more than the room takes as JSON."""
    try:
        check_json(data := preview.encode())
        return msgspec.json.decode(data, type=Json)
    except ValueError:
        return otherwise
