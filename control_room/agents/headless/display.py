"""Formats a headless turn for its read-only pane. No I/O."""

from __future__ import annotations

import contextlib
import json

from control_room.base.text import clean, excerpt
from control_room.model import Json

Shown = list[tuple[str, str]]
"""Texts, each with its SGR parameters."""

FAINT, WARNING = "0;2", "0;33"
_RESULT_LINES = 4
_MAIN_FIELDS = ("command", "file_path", "pattern", "url", "query")


def prompt(text: str) -> Shown:
    return [("", "0"), (_marked(text, "> ", "> "), "0;36")]


def event(data: Json) -> Shown:
    """Return the lines for an event. The model's text is indented, so it cannot pass for ours."""
    match data["kind"]:
        case "text":
            return [(_marked(data["text"], "  ", "  "), "0")]
        case "tool":
            return [(f"● {excerpt(data['tool'])} {excerpt(_gist(data['input']), 300)}", "0;1")]
        case "tool_result":
            lines = data["preview"].strip().split("\n")
            text = "\n".join(excerpt(line, 200) for line in lines[:_RESULT_LINES])
            if len(lines) > _RESULT_LINES:
                text += "\n…"
            text = text or ("done" if data["ok"] else "failed")
            return [(_marked(text, "  └ ", "    "), FAINT if data["ok"] else "0;31")]
        case "done":
            return [("✓ done", "0;32")]
        case "error":
            return [(_marked(data["error"], "✗ ", "  "), "0;31")]
    return []


def fragment(text: str, *, starts: bool, in_line: bool) -> str:
    """Return a piece of the model's text, indented. `in_line` says that the cursor is in a line."""
    lead = "\n" if starts and in_line else ""
    return ("" if in_line else "  ") + (lead + text).replace("\n", "\n  ")


def _marked(text: str, first: str, rest: str) -> str:
    return first + clean(text).strip().replace("\n", f"\n{rest}")


def _gist(input: str) -> str:
    with contextlib.suppress(ValueError, TypeError):
        fields = json.loads(input)
        return next((str(fields[key]) for key in _MAIN_FIELDS if key in fields), input)
    return input
