"""Reads an outbox file: header lines and a body, or one JSON object.

Models and people leave out blank lines and add stray ones, so the headers end at the first line
that is not one. A line or JSON field that only looks like a header stays in the body. Where a file
could mean two things, it is refused with the reason.
"""

from __future__ import annotations

import json
import re

from control_room.base.json_limits import check_json
from control_room.base.text import clean, decode, excerpt
from control_room.relay.commands import ACTIONS, Command, Continuity, Release, Send, Spawn, wait_for
from control_room.relay.directory import bare

EXAMPLE = "TO: Name\n\nYour text."
_EXAMPLES = {
    "message": EXAMPLE,
    "spawn": "KIND: spawn\nNAME: Helper\nCLI: claude\n\nIts task.",
    "release": "KIND: release\nNAME: Helper",
    "continuity": "KIND: continuity\nACTION: save\n\nCurrent task: what you are doing",
}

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
_BODY_FIELDS = ("body", "task", "content")


class Unreadable(ValueError):
    """Says what is wrong with a file, and how to fix it."""


class Unfinished(Unreadable):
    """Says that the file may be the start of a good one."""


def parse(data: bytes, name: str = "") -> Command:
    """Return a file's command. One called `spawn`, `release` or `continuity` needs no KIND."""
    try:
        text = clean(decode(data)).strip()
    except ValueError as error:
        raise Unreadable(f"it is not text ({error}). Write it as UTF-8.") from None
    text = _FENCE.sub(r"\1", text).strip()
    if not text:
        raise Unfinished(f"it is empty. Write it like this:\n{EXAMPLE}")
    default = name.lower().removesuffix(".json")
    if text.startswith("{"):
        fields = _json_fields(text)
        kind = _kind({key: _as_text(value) for key, value in fields.items()}, default)
        return _command(kind, *_json_form(fields, kind))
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
    """Return the first headers, which give the kind. A quoted spawn file changes nothing."""
    headers: dict[str, str] = {}
    for line in lines:
        if found := _HEADER.fullmatch(line):
            headers.setdefault(found[1].lower(), found[2].strip())
        elif line.strip() or "to" in headers:
            break
    return headers


def _header_form(lines: list[str], kind: str) -> tuple[dict[str, str], str]:
    """Return the headers that this kind of file takes, and all the other lines as the body."""
    first_blank = next((n for n, line in enumerate(lines) if not line.strip()), 0)
    headers: dict[str, str] = {}
    header_lines: set[int] = set()
    for n, line in enumerate(lines):
        if not line.strip():
            continue
        if not (found := _HEADER.fullmatch(line)):
            break
        key, value = found[1].lower(), found[2].strip()
        addressed = all(needed in headers for needed in _NEEDED[kind])
        after_blank = 0 < first_blank < n
        if not _is_header(key, value, kind, addressed):
            more_headers_may_follow = not after_blank and (first_blank or not addressed)
            if more_headers_may_follow:
                continue
            break
        if after_blank and addressed and not _is_late_header(line, key, value, headers):
            break
        if headers.setdefault(key, value).casefold() != value.casefold():
            raise Unreadable(
                f"it has two {key.upper()} lines, {excerpt(headers[key])!r} and "
                f"{excerpt(value)!r}. Keep one, or write one file for each."
            )
        header_lines.add(n)
    body = (line for n, line in enumerate(lines) if n not in header_lines)
    return headers, "\n".join(body).strip()


def _is_header(key: str, value: str, kind: str, addressed: bool) -> bool:
    """Tell a header from a sentence that starts with its word, as `Kind: regards` does."""
    if key == "await":
        return key in _KEYS[kind] and (len(value.split()) <= 1 or bool(wait_for(value)))
    if key == "kind":
        return value.lower() == kind or not addressed
    return key in _KEYS[kind]


def _is_late_header(line: str, key: str, value: str, headers: dict[str, str]) -> bool:
    """Tell a header after a blank line (`THREAD: auth`) from prose (`Thread: it is safe`)."""
    return key not in headers and key.upper() in line and len(value.split()) == 1


def _json_fields(text: str) -> dict[str, object]:
    """Return the fields of a JSON object that have a value, by their names in lower case."""
    # Shells leave a backslash before punctuation, which JSON does not allow.
    text = re.sub(r"(\\\\)|\\(?=[ !\[\](){}$`'*?#~=%^&;|<>])", lambda found: found[1] or "", text)
    try:
        check_json(text.encode())
    except ValueError as error:
        raise Unreadable(f"{error}. This form is easier:\n{EXAMPLE}") from None
    try:
        fields: dict[str, object] = _JSON.decode(text)
    except json.JSONDecodeError as error:
        problem = Unreadable if text.endswith("}") else Unfinished
        raise problem(f"its JSON is broken ({error}). This form is easier:\n{EXAMPLE}") from None
    return {key: value for key, value in fields.items() if value is not None}


def _json_form(fields: dict[str, object], kind: str) -> tuple[dict[str, str], str]:
    """Return the headers and the body. A field that is neither becomes a line of the body."""
    for key in (*_KEYS[kind], *_BODY_FIELDS):
        if isinstance(fields.get(key), dict | list):
            raise Unreadable(f'its "{key}" must be text, not a list or an object.')
    texts = {key: _as_text(value) for key, value in fields.items()}
    headers = {key: texts.pop(key) for key in _KEYS[kind] & texts.keys()}
    body = next((texts.pop(key) for key in _BODY_FIELDS if texts.get(key)), "")
    others = "\n".join(
        f"{clean(key)}: {text}" for key, text in texts.items() if text not in ("", body)
    )
    return headers, f"{body}\n\n{others}".strip()


def _as_text(value: object) -> str:
    return clean(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).strip()


def _without_case(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields: dict[str, object] = {}
    for key, value in pairs:
        if fields.setdefault(key.lower(), value) != value:
            raise Unreadable(f'it has "{excerpt(key)}" twice, with different values. Keep one.')
    return fields


# A number stays as it was written.
_JSON = json.JSONDecoder(
    strict=False,
    object_pairs_hook=_without_case,
    parse_int=str,
    parse_float=str,
    parse_constant=str,
)
