"""Reads fields of an agent's messages. One that is missing or of another type reads as empty."""

from __future__ import annotations

from control_room.model import Json

_LARGEST_NUMBER = 10**12


def text(fields: Json, key: str) -> str:
    value = fields.get(key)
    return value if isinstance(value, str) else ""


def number(fields: Json, key: str) -> float:
    value = fields.get(key)
    return value if isinstance(value, int | float) and 0 < value < _LARGEST_NUMBER else 0


def part(fields: Json, key: str) -> Json:
    value = fields.get(key)
    return value if isinstance(value, dict) else {}


def objects(fields: Json, key: str) -> list[Json]:
    """Return the items of a list. An item that is no object is kept, as an empty one."""
    value = fields.get(key)
    items = value if isinstance(value, list) else [value] if value else []
    return [item if isinstance(item, dict) else {} for item in items]


def content_text(call: Json) -> str:
    """Return the text that comes with a tool call."""
    texts = (text(part(item, "content"), "text") for item in objects(call, "content"))
    return "\n".join(filter(None, texts))
