"""A request's whole input as text. No field is left out, and nothing in it is invisible.

Only our own labels start in the first column, so no value can pass for another field.
"""

from __future__ import annotations

import json
from pathlib import Path

from control_room.base.text import visible
from control_room.model import Json, Request

_COMMANDS = ("Bash", "run_shell_command")
_WRITES = ("Write", "write_file")


def describe(request: Request, on_disk: str = "") -> str:
    rest, lines = dict(request.input), []
    if request.tool in _COMMANDS and isinstance(rest.get("command"), str):
        first, *more = visible(rest.pop("command")).split("\n")
        lines += [f"$ {first}", *(f"  {line}" for line in more)]
    if "file_path" in rest:
        lines += _field("file_path", rest.pop("file_path"))
    if request.tool in _WRITES and isinstance(rest.get("content"), str):
        lines += [one_line(on_disk)] * bool(on_disk) + _marked("+ ", rest.pop("content"))
    edits = rest.get("edits")
    if edits and isinstance(edits, list) and all(isinstance(edit, dict) for edit in edits):
        for number, edit in enumerate(rest.pop("edits"), 1):
            lines += [f"Edit {number} of {len(edits)}", *_fields(edit)]
    return "\n".join(lines + _fields(rest)) or "No input."


def look_at_target(request: Request) -> str:
    """What a write would replace. This blocks. The old text is not read: it stays off Telegram."""
    name = request.input.get("file_path")
    if request.tool not in _WRITES or not isinstance(name, str):
        return ""
    path, link = Path(request.cwd, name), ""
    try:
        link = f"A link to {path.readlink()}. " if path.is_symlink() else ""
        return f"{link}Replaces all {path.stat().st_size:,} bytes of the file with:"
    except FileNotFoundError:
        return f"{link}A new file:"
    except (OSError, ValueError):
        return f"{link}Replaces whatever is there with:"


def one_line(text: str) -> str:
    return visible(text).replace("\n", "⟨U+000A⟩")


def _fields(given: Json) -> list[str]:
    rest, lines = dict(given), []
    if all(isinstance(rest.get(side), str) for side in ("old_string", "new_string")):
        lines = _marked("- ", rest.pop("old_string")) + _marked("+ ", rest.pop("new_string"))
    return lines + [line for name, value in rest.items() for line in _field(name, value)]


def _field(name: str, value: object) -> list[str]:
    if not (isinstance(value, str) and value):
        value = json.dumps(value, indent=1, ensure_ascii=False)
    label = name if name.isidentifier() and name.isascii() else json.dumps(name)
    if "\n" in value:
        return [f"{label}:", *_marked("  ", value)]
    return [f"{label}: {visible(value)}"]


def _marked(mark: str, text: str) -> list[str]:
    return [mark + line for line in visible(text).split("\n")]
