"""Whether an edited input can stand in for the original."""

from __future__ import annotations

from control_room.base.errors import RoomError
from control_room.model import Json, Request

_REQUIRED = {
    "Bash": ("command",),
    "Write": ("file_path", "content"),
    "Edit": ("file_path", "old_string", "new_string"),
    "ExitPlanMode": ("plan",),
    "apply_patch": ("command",),
    "run_shell_command": ("command",),
    "write_file": ("file_path", "content"),
    "replace": ("file_path", "old_string", "new_string"),
    "AskUserQuestion": ("questions",),
}
_RUNS_A_COMMAND = ("Bash", "run_shell_command", "apply_patch")
_KINDS = {str: "text", bool: "true or false", list: "a list", dict: "an object"}


def check_answer(request: Request, edited: Json | None) -> None:
    """Raise RoomError if approving with this input could not work."""
    if request.partial and edited is not None:
        raise RoomError(
            f"{request.agent} takes only a yes or a no, and a yes would run the call unedited. "
            "Deny it, and say in the reason what to do instead."
        )
    if request.tool == "AskUserQuestion" and not (edited or {}).get("answers"):
        raise RoomError(
            f"This is a question, and needs an answer. Answer it in {request.agent}'s pane, or add "
            '"answers": {"the question": "your answer"} to its input.'
        )
    if edited is None:
        return
    for key in _REQUIRED.get(request.tool, ()):
        if key in request.input and key not in edited:
            raise RoomError(f"The edited input has no {key}. Give the whole input, not a part.")
    for key, value in edited.items():
        kind = _KINDS.get(type(request.input.get(key)))
        if kind and _KINDS.get(type(value)) != kind:
            raise RoomError(f"In the edited input, {key} must be {kind}, as it was.")
    if request.tool in _RUNS_A_COMMAND and not str(edited.get("command", "-")).strip():
        raise RoomError("The edited command is empty. Deny the request instead.")
