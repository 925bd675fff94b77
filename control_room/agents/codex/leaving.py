"""Tells whether a confined Codex's command stays in the sandbox, which its hooks do not say.

The model's own call is in the conversation's record. Where it cannot be found there, a request
for approval is taken as one to leave.
"""

from __future__ import annotations

import asyncio
import json
import os
from pathlib import Path

from control_room.model import Json

_TAIL = 1 << 20
_LEAVES = {"sandbox_permissions": "require_escalated"}


class LeavingCalls:
    """Follows the shell calls of one launch, and adds to each hook's event what it leaves out."""

    def __init__(self, *, on_request: bool) -> None:
        self._on_request = on_request
        """Under any other policy, Codex may run an approved command again outside."""
        self._stays: dict[str, bool] = {}
        """For each command of this turn, whether every call of it is known to stay inside."""

    async def before_tool(self, event: Json) -> Json:
        """Return the event of the hook before a tool, marked if the call asks to leave."""
        if event["tool_name"] != "Bash":
            return event
        arguments = await asyncio.to_thread(_recorded_arguments, event)
        command = str(event["tool_input"].get("command"))
        stays = arguments is not None and _stays_inside(arguments)
        self._stays[command] = stays and self._stays.get(command, True)
        return event if stays or arguments is None else _marked(event)

    def request(self, event: Json) -> Json:
        """Return the event of a request for approval, marked unless the call is known to stay."""
        if event["tool_name"] != "Bash":
            return event
        input = event["tool_input"]
        # Codex also asks about some commands that stay inside, such as `rm -rf`, and gives no
        # reason. It gives one for a retry outside, and for the user's own rules.
        stays = self._stays.get(str(input.get("command"))) and not input.get("description")
        return event if stays and self._on_request else _marked(event)

    def clear(self) -> None:
        self._stays.clear()


def _marked(event: Json) -> Json:
    return event | {"tool_input": event["tool_input"] | _LEAVES}


def _stays_inside(arguments: Json) -> bool:
    widens = arguments.get("sandbox_permissions") not in (None, "use_default")
    return not (widens or arguments.get("additional_permissions"))


def _recorded_arguments(event: Json) -> Json | None:
    """Return the arguments that the model gave this call, or None if they are not on record."""
    try:
        with Path(event["transcript_path"]).open("rb") as record:
            record.seek(max(0, record.seek(0, os.SEEK_END) - _TAIL))
            lines = record.read().splitlines()
        id = event["tool_use_id"]
        for line in reversed(lines):
            if id.encode() in line:
                match json.loads(line).get("payload"):
                    case {"type": "function_call", "call_id": found, "arguments": text} if (
                        found == id
                    ):
                        return dict(json.loads(text))
    except (OSError, ValueError, LookupError, TypeError):
        pass
    return None
