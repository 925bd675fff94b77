"""Reads an outbox file: header lines and a body, or one JSON object.

Models and people leave out blank lines and add stray ones, so the headers end at the first line
that is not one. Where a file could mean two things, it is refused with the reason.
"""

from __future__ import annotations

import json
import re

from control_room.nesting import check_json
from control_room.relay.commands import ACTIONS, Command, Continuity, Release, Send, Spawn, wait_for
from control_room.relay.directory import bare
from control_room.text import clean, decode, excerpt

EXAMPLE = "TO: Name\n\nYour text."
_EXAMPLES = {
    "message": EXAMPLE,
    "spawn": "KIND: spawn\nNAME: Helper\nCLI: claude\n\nIts task.",
    "release": "KIND: release\nNAME: Helper",
    "continuity": "KIND: continuity\nACTION: save\n\nCurrent task: what you are doing",
}

MAX_HEADERS = 100
_HEADER = re.compile(r"\s*\**([A-Za-z][\w-]*)\**\s*:(?:\*\*(?=\s))?(.*)")
_FENCE = re.compile(r"\A```\w*\n(.*)\n```\Z", re.DOTALL)
_NEEDED = {
    "message": ("to",),
    "spawn": ("name", "cli"),
    "release": ("name",),
    "continuity": ("action",),
}
_KEYS = {
    "message": {"kind", "to", "thread", "await"},
    "spawn": {"kind", "name", "cli", "model", "cwd", "role", "worktree", "base"},
    "release": {"kind", "name"},
    "continuity": {"kind", "action"},
}
_YES_OR_NO = {"": None, "true": True, "yes": True, "false": False, "no": False}
_ALL_KEYS = set[str]().union(*_KEYS.values())
# These open a body in agent-relay's conventions, so they are never skipped as unknown headers.
_OPENERS = {"ack", "done", "status", "note", "task", "question", "answer", "error", "result", "re"}


class Unreadable(ValueError):
    """Says what is wrong with a file, and how to fix it."""


class Unfinished(Unreadable):
    """The file may be the start of a good one."""


def parse(data: bytes, name: str = "") -> Command:
    """A file called `spawn`, `release` or `continuity` needs no KIND."""
    try:
        text = clean(decode(data)).strip()
    except ValueError as error:
        raise Unreadable(f"it is not text ({error}). Write it as UTF-8.") from None
    text = _FENCE.sub(r"\1", text).strip()
    if not text:
        raise Unfinished(f"it is empty. Write it like this:\n{EXAMPLE}")
    default = name.lower().removesuffix(".json")
    if text.startswith("{"):
        headers, body = _json_form(text)
        return _command(_kind(headers, default), headers, body)
    lines = text.split("\n")
    kind = _kind(_opening_headers(lines), default)
    return _command(kind, *_header_form(lines, kind))


def _command(kind: str, headers: dict[str, str], body: str) -> Command:
    example = _EXAMPLES[kind]
    if missing := [key.upper() for key in _NEEDED[kind] if not headers.get(key)]:
        problem = Unreadable if body else Unfinished
        if kind != "message":
            raise problem(f"it has no {' and no '.join(missing)}. Write it like this:\n{example}")
        if (stated := headers.get("kind", kind)).lower() != kind:
            raise Unreadable(
                f"its KIND is {excerpt(stated)!r}, and it has no TO. "
                f"The kinds are: {', '.join(_KEYS)}."
            )
        raise problem(f"it does not say who it is for. Start it like this:\n{example}")
    if kind == "spawn":
        model, cwd, role, base = (headers.get(k) or None for k in ("model", "cwd", "role", "base"))
        if (wanted := headers.get("worktree", "").lower()) not in _YES_OR_NO:
            raise Unreadable(f"its WORKTREE is {excerpt(wanted)!r}. Write true or false.")
        name, cli = bare(headers["name"]), bare(headers["cli"])
        return Spawn(name, cli, body, model, cwd, role, _YES_OR_NO[wanted], base)
    if kind == "release":
        return Release(bare(headers["name"]))
    action = headers.get("action", "").lower() if kind == "continuity" else ""
    if action and action not in ACTIONS:
        raise Unreadable(f"its ACTION is {excerpt(action)!r}. Use one of: {', '.join(ACTIONS)}.")
    if not body and action != "load":
        raise Unfinished(f"it has no text after its headers. Write it like this:\n{example}")
    if action:
        return Continuity(action, body)
    return Send(headers["to"], body, headers.get("thread") or None, wait_for(headers.get("await")))


def _kind(headers: dict[str, str], default: str) -> str:
    kind = headers.get("kind", "message" if "to" in headers else default).lower()
    return kind if kind in _KEYS else "message"


def _opening_headers(lines: list[str]) -> dict[str, str]:
    """A first look, to learn the kind. A message that quotes a spawn file is still a message."""
    headers: dict[str, str] = {}
    for line in lines:
        if found := _HEADER.fullmatch(line):
            headers.setdefault(found[1].lower(), found[2].strip())
        elif line.strip() or "to" in headers:
            break
    return headers


def _header_form(lines: list[str], kind: str) -> tuple[dict[str, str], str]:
    first_blank = next((n for n, line in enumerate(lines) if not line.strip()), 0)
    block = list(map(_HEADER.fullmatch, lines[:first_blank])) if first_blank <= MAX_HEADERS else []
    headers: dict[str, str] = {}
    body_start = 0
    for n, line in enumerate(lines):
        if not line.strip():
            continue
        found = _HEADER.fullmatch(line)
        key, value = (found[1].lower(), found[2].strip()) if found else ("", "")
        addressed = all(needed in headers for needed in _NEEDED[kind])
        late = 0 < first_blank < n
        if key not in _KEYS[kind] or (key == "await" and _is_prose(value)):
            if found and not late and _is_foreign_header(found, block[n:], kind, addressed):
                body_start = n + 1
                continue
            break
        if late and addressed and not _is_late_header(line, key, value, headers, kind):
            break
        if headers.setdefault(key, value).casefold() != value.casefold():
            raise Unreadable(
                f"it has two {key.upper()} lines, {excerpt(headers[key])!r} and "
                f"{excerpt(value)!r}. Keep one, or write one file for each."
            )
        body_start = n + 1
    return headers, "\n".join(lines[body_start:]).strip()


def _is_prose(value: str) -> bool:
    return len(value.split()) > 1 and not wait_for(value)


def _is_foreign_header(
    found: re.Match[str], rest: list[re.Match[str] | None], kind: str, addressed: bool
) -> bool:
    """Whether a line that is no header of ours can be skipped without losing the writer's words.

    `rest` is that line and those after it, up to the first blank one.
    """
    if not addressed:
        return True
    if not rest or not all(rest):
        return False
    if any(later and later[1].lower() in _KEYS[kind] for later in rest[1:]):
        return True
    is_label = kind == "continuity" or found[1].lower() in _OPENERS
    return not is_label and len(found[2].split()) <= 1


def _is_late_header(line: str, key: str, value: str, headers: dict[str, str], kind: str) -> bool:
    """After a blank line, `Thread: safety matters` is prose, but `THREAD: auth` is a header."""
    fits = key != "kind" or value.lower() == kind
    return fits and key not in headers and key.upper() in line and len(value.split()) == 1


def _json_form(text: str) -> tuple[dict[str, str], str]:
    # Shells leave a backslash before punctuation, which JSON does not allow.
    text = re.sub(r"(\\\\)|\\(?=[ !\[\](){}$`'*?#~=%^&;|<>])", lambda found: found[1] or "", text)
    try:
        check_json(text.encode())
    except ValueError as error:
        raise Unreadable(f"{error}. This form is easier:\n{EXAMPLE}") from None
    try:
        fields = _JSON.decode(text)
    except json.JSONDecodeError as error:
        problem = Unreadable if text.endswith("}") else Unfinished
        raise problem(f"its JSON is broken ({error}). This form is easier:\n{EXAMPLE}") from None
    headers = {}
    for key in (_ALL_KEYS | {"body", "task", "content"}) & fields.keys():
        value = fields[key]
        if isinstance(value, dict | list):
            raise Unreadable(f'its "{key}" must be text, not a list or an object.')
        if value is not None:
            headers[key] = clean(value if isinstance(value, str) else json.dumps(value)).strip()
    return headers, headers.get("body") or headers.get("task") or headers.get("content", "")


def _json_fields(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields: dict[str, object] = {}
    for key, value in pairs:
        if fields.setdefault(key.lower(), value) != value:
            raise Unreadable(f'it has "{excerpt(key)}" twice, with different values. Keep one.')
    return fields


# A number stays as it was written.
_JSON = json.JSONDecoder(
    strict=False, object_pairs_hook=_json_fields, parse_int=str, parse_float=str, parse_constant=str
)
