"""Turns a request into the text that a person edits, and that text back into an input."""

from __future__ import annotations

import json

from control_room.base.errors import RoomError
from control_room.cards.blocks import as_json
from control_room.model import Json, Request
from control_room.vendors import tool_spec


def edited_field(request: Request) -> str | None:
    """Return the one key that is edited as text, or None if the whole input is edited as JSON."""
    name = tool_spec(request.tool, request.cli).editable
    return name if name and isinstance(request.input.get(name), str) else None


def text_to_edit(request: Request) -> str:
    """Return the text that an editor starts with."""
    name = edited_field(request)
    return str(request.input[name]) if name else as_json(request.input)


def edited_input(request: Request, text: str) -> Json:
    """Return the whole input after an edit. Raise RoomError if the text cannot be one."""
    if name := edited_field(request):
        return request.input | {name: text}
    try:
        value = json.loads(text, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise RoomError(f"This is not valid JSON. {error}.") from None
    if not isinstance(value, dict):
        raise RoomError('The input must be a JSON object, such as {"name": "value"}.')
    return value


def _refuse_constant(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON value")
