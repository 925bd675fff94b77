"""Reads what Claude Code says of the work that it leaves in the background. No I/O.

It reports `working` for as long as anything runs there. A subagent ends, and the model then gives
its answer. A shell may be a server that never ends, so it holds up neither the turn nor the mail.
"""

from __future__ import annotations

import base64
import re

from control_room.model import Json

_WITH_A_RESULT = ("subagent", "workflow", "MCP task")
_STILL_RUNNING = re.compile(rb"\d+ [\w ,]+ still running")


def awaits_results(stop: Json) -> bool:
    """Return whether a `Stop` hook lists work whose result the model has yet to read."""
    tasks = stop.get("background_tasks") or ()
    return any(task.get("type") in _WITH_A_RESULT for task in tasks)


def is_all_that_runs(report: dict[str, str]) -> bool:
    """Return whether an OSC 7501 report says `working` only because of background tasks."""
    try:
        note = base64.b64decode(report.get("msg", ""))
    except ValueError:
        return False
    return report.get("state") == "working" and _STILL_RUNNING.fullmatch(note) is not None


def is_notification(prompt: str) -> bool:
    """Return whether the CLI wrote this prompt itself, to pass on a background task's result."""
    return prompt.startswith("<task-notification>")
