"""Describes a request in one line, for a card's headline and for lists. No I/O."""

from __future__ import annotations

import re

from control_room.cards.blocks import CardKind
from control_room.cards.questions import QUESTIONS_KEY, is_question
from control_room.cards.styled import Styled, revealed
from control_room.model import BUDGET, REACH, AuditEntry, Json, Request
from control_room.vendors import tool_spec
from control_room.vendors.calls import patched_files

_MOST_SEARCHED = 100_000
_LONGEST_GIST = 200
_LONGEST_NAME = 500
_WORDS_FOR_KIND = {
    "shell": "wants to run",
    "read": "wants to read",
    "write": "wants to write",
    "edit": "wants to edit",
    "patch": "wants to edit",
    "question": "asks",
    "plan": "proposes a plan",
}
_WORDS_FOR_ROOM_TOOL = {
    "Spawn": "wants to start an agent",
    "Release": "wants to close an agent",
    REACH: "wants to reach a new host",
    BUDGET: "has reached a budget",
}


def request_of(entry: AuditEntry) -> Request:
    """Return the request that an entry of the audit log decided."""
    return Request(
        id=entry.id,
        agent=entry.agent,
        tool=entry.tool,
        input=entry.input,
        created=0,
        cwd=entry.cwd,
        cli=entry.cli,
    )


def card_kind(request: Request) -> CardKind:
    """Return whether a request is a question, a plan or any other call."""
    if is_question(request):
        return "question"
    return "plan" if tool_spec(request.tool, request.cli).kind == "plan" else "call"


def headline(request: Request) -> Styled:
    """Return who wants what, as in "Ann wants to run"."""
    line = revealed(request.agent, "accent bold")
    if request.subagent:
        line += revealed(f" ({_shortened(request.subagent)})", "muted")
    kind = tool_spec(request.tool, request.cli).kind
    words = _WORDS_FOR_ROOM_TOOL.get(request.tool) or _WORDS_FOR_KIND.get(kind)
    if kind == "shell" and request.sandbox == "outside":
        return [*line, (" wants to leave the sandbox", "warning bold"), (" to run", "")]
    if words:
        return [*line, (f" {words}", "")]
    return [*line, (" wants to use ", ""), *revealed(_shortened(request.tool), "bold")]


def sentence(request: Request, edited: Json | None = None) -> Styled:
    """Return the headline and the start of the input, as in "Ann wants to run: ls"."""
    start = _gist(request, edited)
    return headline(request) + revealed(f": {start}" if start else "")


def short_summary(request: Request, edited: Json | None = None) -> Styled:
    """Return a line for a narrow list, as in "Ann · Bash ls"."""
    kind = card_kind(request)
    name = _shortened(request.tool) if kind == "call" else kind.capitalize()
    return revealed(f"{request.agent} · {name} {_gist(request, edited)}", "muted")


def relative_path(path: str, cwd: str) -> str:
    """Return a path without the folder that it starts from, unless the rest would look absolute."""
    return path.removeprefix(f"{cwd}/") if cwd and not path.startswith(f"{cwd}//") else path


def without_cd(command: str, cwd: str) -> str:
    """Return a shell line without a leading `cd` to the folder that it already runs in."""
    found = re.match(r"""cd (["']?)(/[^"'\n;&]*?)/?\1 ?(&&|;|\n)\s*""", command)
    return command[found.end() :] if found and found[2] == cwd else command


def _gist(request: Request, edited: Json | None) -> str:
    """Return the start of a request's command, path, question or plan, as edited if it was."""
    if is_question(request):
        return str(request.input[QUESTIONS_KEY][0].get("question", ""))[:_LONGEST_GIST]
    input = request.input if edited is None else edited
    spec = tool_spec(request.tool, request.cli)
    first_text = next((value for value in input.values() if isinstance(value, str)), "")
    values = (input.get(key) for key in (spec.path or spec.editable, "command", "file_path") if key)
    if request.tool == REACH:
        return str(input.get("host"))[:_LONGEST_GIST]
    text = str(next(filter(None, values), first_text))[:_MOST_SEARCHED]
    if spec.kind == "plan":
        text = text.lstrip("# \n").partition("\n")[0]
    elif spec.kind == "patch":
        text = ", ".join(relative_path(path, request.cwd) for path in patched_files(text)) or text
    elif spec.kind == "shell":
        text = without_cd(text, request.cwd)
    elif spec.path:
        text = relative_path(text, request.cwd)
    mark = "(edited) " if input != request.input else ""
    return mark + text[:_LONGEST_GIST].rstrip("\n")


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + "…"
