"""Reads from a finished command which hosts Claude Code's sandbox refused it. No I/O."""

from __future__ import annotations

import re

from control_room.config.sandbox import is_host
from control_room.model import Json

_MOST_HOSTS = 5
"""A command can print such lines itself, and must not fill the queue with them."""
_REFUSAL = re.compile(r"^deny network-outbound ([\w.-]{1,253}):\d+", re.MULTILINE)

ASKED = (
    "The operator has been asked about the refused host. You will get a message with the answer "
    "after this turn, so finish what you can without the host and then end the turn."
)


def refused_hosts(event: Json) -> list[str]:
    """Return the hosts that a PostToolUse or PostToolUseFailure event reports as refused."""
    response = event.get("tool_response")
    text = response.get("stderr") if isinstance(response, dict) else event.get("error")
    if event.get("tool_name") != "Bash" or not isinstance(text, str):
        return []
    _, marker, report = text.rpartition("<sandbox_violations>")
    hosts = dict.fromkeys(_REFUSAL.findall(report.lower()) if marker else ())
    return list(filter(is_host, hosts))[:_MOST_HOSTS]
