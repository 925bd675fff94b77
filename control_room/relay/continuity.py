"""Reads and shows the notes that an agent leaves for its next session. No I/O."""

from __future__ import annotations

import re

from msgspec import Struct
from msgspec.structs import replace

from control_room.base.patterns import lazy_pattern

THREAD = "continuity-response"
NOTHING = "No continuity data found."
_LONGEST = 4000

_LABELS = {
    label: field
    for field, labels in {
        "task": "current task, task, working on",
        "phase": "phase, last phase",
        "completed": "completed, done, finished",
        "in_progress": "in progress, working, ongoing, next, next steps, todo",
        "blocked": "blocked, blockers, stuck",
        "uncertain": "uncertain, unconfirmed, needs verification, to verify",
        "decisions": "key decision, key decisions, decisions, decided",
        "files": "files, file context, relevant files",
    }.items()
    for label in labels.split(", ")
}
_SECTIONS = (
    ("completed", "Completed", "- ✓ {}"),
    ("in_progress", "In Progress", "- {}"),
    ("blocked", "Blocked", "- ⚠ {}"),
    ("uncertain", "Needs Verification", "- ❓ {}"),
    ("decisions", "Key Decisions", "- **{}**"),
    ("files", "Relevant Files", "- {}"),
    ("other", "Notes", "{}"),
)
_LATEST = {"decisions": 5, "files": 10}
_LABELLED = lazy_pattern(
    r"(?:[-*] ++)?\**([A-Za-z ]{1,40}?)\**:\**(.*)|#{1,4} ++([A-Za-z ]{1,40}?):?"
)
_BULLET = lazy_pattern(r"(?:[-*•]|\d+[.)]) +(.*)")
_PLACEHOLDER = lazy_pattern(r"\.*|…|(?:task|item)\d", re.IGNORECASE)
_FILE = lazy_pattern(r"`?(.*?)`?(:\d+(?:-\d+)?)?`?")


class Notes(Struct, frozen=True):
    task: str = ""
    phase: str = ""
    lists: dict[str, list[str]] = {}


def saved(before: Notes, text: str) -> Notes:
    """Return the notes after a save, which replaces every list.

    The task and the phase stay unless the save names new ones.
    """
    lists: dict[str, list[str]] = {}
    section = "other"
    for line in filter(None, map(str.strip, text.split("\n"))):
        found = _LABELLED.fullmatch(line)
        if found and (field := _LABELS.get((found[1] or found[3]).strip().lower())):
            value, section = (found[2] or "").strip(), field
            items = [value] if field in ("task", "phase") else value.split(",")
        elif bullet := _BULLET.fullmatch(line):
            field, items = section, [line if section == "other" else bullet[1]]
        elif section in ("task", "phase") and not lists.get(section):
            field, items = section, [line]
        else:
            field, items, section = "other", [line], "other"
        kept = [item.strip() for item in items if not _PLACEHOLDER.fullmatch(item.strip())]
        lists.setdefault(field, []).extend(kept)
    task, phase = ("; ".join(lists.pop(field, ())) for field in ("task", "phase"))
    return Notes(task or before.task, phase or before.phase, lists)


def doubted(notes: Notes, text: str) -> Notes:
    item, listed = f"UNCONFIRMED: {' '.join(text.split())}", notes.lists.get("uncertain", [])
    if item in listed:
        return notes
    return replace(notes, lists=notes.lists | {"uncertain": [*listed, item]})


def render(notes: Notes) -> str:
    parts = [
        "# Session Continuity",
        "*You saved these notes earlier. Check them before you rely on them.*",
        "## Current Session State",
    ]
    if notes.task:
        parts.append(f"**Current Task:** {notes.task}")
    if notes.phase:
        parts.append(f"**Phase:** {notes.phase.upper()}")
    for field, title, form in _SECTIONS:
        if items := notes.lists.get(field, [])[-_LATEST.get(field, 0) :]:
            lines = (form.format(_as_file(item) if field == "files" else item) for item in items)
            parts.append("\n".join([f"### {title}", *lines]))
    text = "\n\n".join(parts)
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 100]}\n\n*(Cut for length.)*"


def _as_file(item: str) -> str:
    found = _FILE.fullmatch(item)
    return f"`{found[1]}`{found[2] or ''}" if found else item
