"""What a request's card says, and what of a request is edited. Nothing is left out unsaid."""

from __future__ import annotations

import json
import os
import re
import stat
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from control_room.base.errors import RoomError
from control_room.model import AuditEntry, Json, Request
from control_room.ui import highlight
from control_room.ui.allowance import Allowance
from control_room.ui.highlight import revealed
from control_room.ui.lines import Line, Span, paragraphs, wrap

MOST_READ = 1 << 20
_MOST_SUMMARISED = 100_000
_LONGEST_NAME = 500
OUTCOMES = {
    "allow": Span("✓ Approved ", "success"),
    "deny": Span("✗ Denied ", "error"),
    "withdrawn": Span("– Withdrawn ", "muted"),
}
_SAME_AS = {
    "run_shell_command": "Bash",
    "write_file": "Write",
    "replace": "Edit",
    "read_file": "Read",
}
"""Gemini CLI's tools that take the same input as one of Claude Code's."""
_WISHES = {
    "Bash": "wants to run", "Edit": "wants to edit", "MultiEdit": "wants to edit",
    "Write": "wants to write", "Read": "wants to read", "apply_patch": "wants to edit",
    "AskUserQuestion": "asks", "ExitPlanMode": "proposes a plan",
    "Spawn": "wants to start an agent", "Release": "wants to close an agent",
    "Budget": "has reached a budget",
}  # fmt: skip
_KINDS = {"AskUserQuestion": "Question", "ExitPlanMode": "Plan"}
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*)", re.MULTILINE)
_ON_A_FILE = ("Edit", "MultiEdit", "Write", "Read")
_EDITED_FIELD = {
    "Bash": "command", "Write": "content", "Edit": "new_string", "apply_patch": "command",
    "ExitPlanMode": "plan",
}  # fmt: skip


class Question(NamedTuple):
    text: str
    options: list[tuple[str, str]]
    """Each with its description."""
    several: bool


class OnDisk(NamedTuple):
    """What a Write would replace."""

    text: str = ""
    note: str = ""


def _tool(request: Request) -> str:
    return _SAME_AS.get(request.tool, request.tool)


def request_of(entry: AuditEntry) -> Request:
    """What a decision was about."""
    return Request(
        id=entry.id, agent=entry.agent, tool=entry.tool, input=entry.input, created=0, cwd=entry.cwd
    )


def questions(request: Request) -> list[Question]:
    """What the request asks, if it is a well-formed question."""
    asked = request.input.get("questions")
    if request.tool != "AskUserQuestion" or not _objects(asked):
        return []
    found = {}
    for item in asked or ():
        options = item.get("options") if _objects(item.get("options")) else []
        text = str(item.get("question"))
        described = [(str(o.get("label")), str(o.get("description", ""))) for o in options]
        found[text] = Question(text, described, item.get("multiSelect") is True)
    return list(found.values())


def note(request: Request, width: int) -> list[Line]:
    return paragraphs(request.note, width, "muted") if request.note else []


def target(request: Request) -> Path | None:
    """The file that the card is compared with, if any."""
    if _tool(request) == "Write" and _texts(request.input, "file_path", "content"):
        return Path(request.cwd, request.input["file_path"])
    return None


def read_target(path: Path) -> OnDisk:
    """This blocks. Only a regular file is opened, since opening a device can have effects."""
    try:
        link = f"A link to {os.path.realpath(path)}. " if path.is_symlink() else ""
        try:
            found = path.stat()
        except FileNotFoundError:
            return OnDisk(note=f"{link}A new file.")
        if not stat.S_ISREG(found.st_mode):
            return OnDisk(note=f"{link}This exists, and is not a regular file.")
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb") as file:
            data = file.read(MOST_READ + 1) or b""
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", error)
        return OnDisk(note=f"What this replaces cannot be read: {why}.")
    if len(data) > MOST_READ or b"\0" in data:
        return OnDisk(note=f"{link}Replaces a large or binary file of {found.st_size:,} bytes.")
    return OnDisk(data.decode(errors="surrogateescape"), f"{link}Replaces the file.")


def headline(request: Request) -> Line:
    line = revealed(request.agent, "accent bold")
    if request.subagent:
        line += revealed(f" ({_name(request.subagent)})", "muted")
    if wish := _WISHES.get(_tool(request)):
        return [*line, Span(f" {wish}")]
    return [*line, Span(" wants to use "), *revealed(_name(request.tool), "bold")]


def summary(request: Request, edited: Json | None = None) -> Line:
    """One row for a request. After an edit it names what was allowed, not what was asked."""
    kind = _KINDS.get(request.tool) or _name(request.tool)
    return revealed(f"{request.agent} · {kind} ", "muted") + gist(request, edited)


def gist(request: Request, edited: Json | None = None) -> Line:
    """Return the start of a request's command, path, question or plan, as edited if it was."""
    asked = questions(request)
    input = request.input if edited is None or asked else edited
    first = next((value for value in input.values() if isinstance(value, str)), "")
    text = str(input.get("command") or input.get("file_path") or first)[:_MOST_SUMMARISED]
    if asked:
        text = asked[0].text
    elif request.tool == "ExitPlanMode" and _texts(input, "plan"):
        text = input["plan"][:_MOST_SUMMARISED].lstrip("# \n").partition("\n")[0]
    elif request.tool == "apply_patch":
        text = ", ".join(_short(path, request.cwd) for path in _PATCHED.findall(text)) or text
    elif _tool(request) in _ON_A_FILE:
        text = _short(text, request.cwd)
    mark = "(edited) " if input != request.input else ""
    return revealed(mark + text[:200].rstrip("\n"), "muted")


def body(request: Request, width: int, on_disk: OnDisk | None = None) -> list[Line]:
    """Return the card's rows. If the request is too long for them, the first rows say so."""
    allowance, rest = Allowance(width), dict(request.input)
    rows = _main_part(request, rest, allowance, on_disk or OnDisk())
    fields = _fields(rest, allowance)
    if request.cwd and _tool(request) not in ("AskUserQuestion", "ExitPlanMode"):
        fields += _one_line(f"in {request.cwd}", "muted", allowance)
    if request.why:
        fields += _one_line(request.why, "warning", allowance)
    fields += note(request, width)
    if rows and fields:
        rows.append([])
    return allowance.warning() + rows + fields or [[Span("No input.", "muted")]]


def _main_part(request: Request, rest: Json, allowance: Allowance, on_disk: OnDisk) -> list[Line]:
    """Return the rows for the fields that this tool shows in its own way, and take them out."""
    tool, width = _tool(request), allowance.width
    rows: list[Line] = []
    if tool == "Bash" and _texts(rest, "command"):
        rows = allowance.rows(rest.pop("command"), partial(highlight.command, width=width))
    elif tool == "apply_patch" and _texts(rest, "command"):
        rows = allowance.rows(rest.pop("command"), partial(highlight.patch, width=width))
    elif tool == "ExitPlanMode" and _texts(rest, "plan"):
        rows = allowance.rows(rest.pop("plan"), partial(_plan, width=width))
    elif asked := questions(request):
        del rest["questions"]
        for question in allowance.each(asked, "question", rows):
            rows += _question(question, allowance)
    elif tool in _ON_A_FILE and _texts(rest, "file_path"):
        rows = _one_line(_short(rest.pop("file_path"), request.cwd), "bold", allowance)
        if tool == "Write" and _texts(rest, "content"):
            rows += wrap(revealed(on_disk.note, "muted"), width)
            rows += highlight.diff(on_disk.text, rest.pop("content"), allowance, whole_file=True)
        elif tool == "Edit":
            rows += _replacement(rest, allowance)
        elif tool == "MultiEdit" and _objects(rest.get("edits")):
            edits = rest.pop("edits")
            for number, edit in enumerate(map(dict, allowance.each(edits, "edit", rows)), 1):
                rows += _one_line(f"Edit {number} of {len(edits)}", "info", allowance)
                rows += _replacement(edit, allowance) + _fields(edit, allowance)
    return rows


def full_body(request: Request, width: int) -> list[Line]:
    """The body, compared with the file on disk. This blocks."""
    path = target(request)
    return body(request, width, read_target(path) if path else None)


def _one_line(text: str, style: str, allowance: Allowance) -> list[Line]:
    return allowance.rows(text, lambda shown: wrap(revealed(shown, style), allowance.width))


def _plan(text: str, width: int) -> list[Line]:
    rows: list[Line] = []
    for line in text.split("\n"):
        rows += wrap(revealed(line, "bold" if line.startswith("#") else ""), width)
    return rows


def _question(question: Question, allowance: Allowance) -> list[Line]:
    def option(label_length: int, text: str) -> list[Line]:
        line = revealed(text[:label_length]) + revealed(text[label_length:], "muted")
        return wrap(line, allowance.width, [Span(" • ", "accent")], [Span("   ")])

    rows = allowance.rows(question.text, partial(paragraphs, width=allowance.width, style="bold"))
    for label, description in allowance.each(question.options, "option", rows):
        rows += allowance.rows(f"{label}  {description}", partial(option, len(label)))
    return rows


def _replacement(edit: Json, allowance: Allowance) -> list[Line]:
    """Take an edit's two texts out of it, as a diff."""
    if not _texts(edit, "old_string", "new_string"):
        return []
    return highlight.diff(edit.pop("old_string"), edit.pop("new_string"), allowance)


def _fields(fields: Json, allowance: Allowance) -> list[Line]:
    def field(label_length: int, style: str, whole: str) -> list[Line]:
        label, text = revealed(whole[:label_length], "muted"), whole[label_length:]
        if "\n" in text:
            return wrap(label, allowance.width) + highlight.exact(text, allowance.width)
        return wrap(label + revealed(text, style), allowance.width, (), [Span("  ")])

    rows: list[Line] = []
    for name, value in allowance.each(fields.items(), "field", rows):
        text = value if isinstance(value, str) and value else _as_json(value)
        label, style = f"{name}: ", "warning bold" if value is True else ""
        rows += allowance.rows(label + text, partial(field, len(label), style))
    return rows


def _name(text: str) -> str:
    return text if len(text) <= _LONGEST_NAME else text[:_LONGEST_NAME] + "…"


def _short(path: str, cwd: str) -> str:
    return path.removeprefix(f"{cwd}/") if cwd and not path.startswith(f"{cwd}//") else path


def _texts(fields: Json, *names: str) -> bool:
    return all(isinstance(fields.get(name), str) for name in names)


def _objects(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _as_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def edited_field(request: Request) -> str | None:
    """The one field that is edited as text, or None if the whole input is edited as JSON."""
    name = _EDITED_FIELD.get(_tool(request))
    return name if name and _texts(request.input, name) else None


def text_to_edit(request: Request) -> str:
    name = edited_field(request)
    return str(request.input[name]) if name else _as_json(request.input)


def edited_input(request: Request, text: str) -> Json:
    """The whole input after an edit. Raises RoomError if the text cannot be one."""
    if name := edited_field(request):
        return request.input | {name: text}
    try:
        value = json.loads(text, parse_constant=_refuse)
    except (ValueError, RecursionError) as error:
        raise RoomError(f"This is not valid JSON. {error}.") from None
    if not isinstance(value, dict):
        raise RoomError('The input must be a JSON object, such as {"name": "value"}.')
    return value


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON value")
