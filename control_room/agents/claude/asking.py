"""Decides which of Claude Code's permission prompts the room's allow rules may answer. No I/O."""

from __future__ import annotations

from collections import deque

from control_room.model import Json
from control_room.vendors import tool_spec
from control_room.vendors.spec import CHANGING_KINDS

_PROMPTING_MODES = ("default", "acceptEdits")
"""In any other mode Claude Code has its own way with a call that no rule of the user's allows."""
_MOST_UNPROMPTED = 64
"""A call that is interrupted, or that its mode refuses, never comes to its prompt."""


class Prompts:
    """Follows the permission mode, and the calls that the user's own settings ask about."""

    def __init__(self) -> None:
        self._mode = ""
        self._asked_by_settings: deque[Json] = deque(maxlen=_MOST_UNPROMPTED)

    def follow(self, event: Json) -> None:
        """Take from a hook's event what later prompts depend on."""
        if event.get("asked_by"):
            self._asked_by_settings.append(event)
        if "agent_id" in event:
            return
        if event.get("tool_name") == "EnterPlanMode":
            self._mode = "plan"
        elif "permission_mode" in event:
            self._mode = str(event["permission_mode"])

    def may_skip(self, call: Json) -> bool:
        """Return whether an allow rule may let this call run before its prompt is raised."""
        needs_input_back = tool_spec(call["tool_name"]).kind in ("question", "plan")
        return self._mode in _PROMPTING_MODES and not call.get("asked_by") and not needs_input_back

    def take_reason_to_ask(self, call: Json) -> str:
        """Return why only a person may approve this prompt, or an empty text if a rule may."""
        for earlier in self._asked_by_settings:
            if same_call(earlier, call):
                self._asked_by_settings.remove(earlier)
                return f"Claude Code's own settings ask about this ({earlier['asked_by']})."
        changes = tool_spec(call["tool_name"]).kind in CHANGING_KINDS
        if changes and call.get("permission_mode") == "plan":
            return "Claude Code is in plan mode, and this may change something."
        return ""


def same_call(a: Json, b: Json) -> bool:
    return all(a.get(key) == b.get(key) for key in ("tool_name", "tool_input", "agent_id"))
