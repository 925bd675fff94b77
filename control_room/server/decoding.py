"""Reading the JSON that clients send."""

from __future__ import annotations

import json
from typing import Any

import msgspec

from control_room.base.json_limits import check_json


def read_json(data: bytes) -> Any:
    """Raises ValueError."""
    check_json(data)
    try:
        return msgspec.json.decode(data)
    except ValueError:
        # A model can write half of a surrogate pair, which only the lenient parser takes.
        text = json.dumps(json.loads(data.decode(errors="replace")), ensure_ascii=False)
        return msgspec.json.decode(text.encode(errors="replace"))
