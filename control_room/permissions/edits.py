"""Checks that an edited input can replace the original. No I/O."""

from __future__ import annotations

from control_room.base.errors import RoomError
from control_room.model import REACH, Json, Request
from control_room.vendors import tool_spec

_KINDS = {str: "text", bool: "true or false", list: "a list", dict: "an object"}


def check_answer(request: Request, edited: Json | None) -> None:
    """Raise RoomError if approving with this input could not work."""
    tool = tool_spec(request.tool, request.cli)
    if request.partial and edited is not None:
        raise RoomError(
            f"{request.agent} takes only a yes or a no, and a yes would run the call unedited. "
            "Deny it, and say in the reason what to do instead."
        )
    if tool.answers and not (edited or {}).get(tool.answers):
        raise RoomError(
            f"This is a question, and needs an answer. Answer it in {request.agent}'s pane, or add "
            '"answers": {"the question": "your answer"} to its input.'
        )
    if edited is None:
        return
    if request.tool == REACH:
        raise RoomError("A request for a host cannot be edited. Approve it or deny it.")
    for key in tool.required:
        if key in request.input and key not in edited:
            raise RoomError(f"The edited input has no {key}. Give the whole input, not a part.")
    for key, value in edited.items():
        kind = _KINDS.get(type(request.input.get(key)))
        if kind and _KINDS.get(type(value)) != kind:
            raise RoomError(f"In the edited input, {key} must be {kind}, as it was.")
    if tool.kind in ("shell", "patch") and not str(edited.get(tool.editable, "-")).strip():
        raise RoomError("The edited command is empty. Deny the request instead.")
