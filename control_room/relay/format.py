"""Reads an outbox file: header lines and a body, or one JSON object.

Models and people leave out blank lines and add stray ones, so the headers end at the first line
that is not one. Where a file could mean two things, it is refused with the reason.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass

from control_room.text import clean, decode, excerpt

EXAMPLE = "TO: Name\n\nYour text."

_HEADER = re.compile(r"\s*\**([A-Za-z][\w-]*)\**\s*:(?:\*\*(?=\s))?(.*)")
_FENCE = re.compile(r"\A```\w*\n(.*)\n```\Z", re.DOTALL)
_KEYS = {"message": {"to", "thread"}}
_ALL_KEYS = {"kind"}.union(*_KEYS.values())
# These open a body in agent-relay's conventions, so they are never skipped as unknown headers.
_OPENERS = {"ack", "done", "status", "note", "task", "question", "answer", "error", "result", "re"}


class Unreadable(ValueError):
    """Says what is wrong with a file, and how to fix it."""


class Unfinished(Unreadable):
    """The file may be the start of a good one."""


@dataclass(frozen=True)
class Send:
    to: str
    body: str
    thread: str | None = None


Command = Send


def parse(data: bytes) -> Command:
    try:
        text = clean(decode(data)).strip()
    except ValueError as error:
        raise Unreadable(f"it is not text ({error}). Write it as UTF-8.") from None
    text = _FENCE.sub(r"\1", text).strip()
    if not text:
        raise Unfinished(f"it is empty. Write it like this:\n{EXAMPLE}")
    return _command(*(_json_form(text) if text.startswith("{") else _header_form(text)))


def _command(headers: dict[str, str], body: str) -> Command:
    if not headers.get("to"):
        raise Unreadable(f"it does not say who it is for. Start it like this:\n{EXAMPLE}")
    if not body:
        raise Unfinished(f"it has no text after its headers. Write it like this:\n{EXAMPLE}")
    return Send(headers["to"], body, headers.get("thread") or None)


def _header_form(text: str) -> tuple[dict[str, str], str]:
    lines = text.split("\n")
    first_blank = next((n for n, line in enumerate(lines) if not line.strip()), 0)
    headers: dict[str, str] = {}
    body_start = 0
    for n, line in enumerate(lines):
        if not line.strip():
            continue
        found = _HEADER.fullmatch(line)
        key, value = (found[1].lower(), found[2].strip()) if found else ("", "")
        if key not in _ALL_KEYS:
            if _is_foreign_header(lines, n, first_blank, headers):
                body_start = n + 1
                continue
            break
        if 0 < first_blank < n and not _is_late_header(line, key, value, headers):
            break
        if headers.setdefault(key, value).casefold() != value.casefold():
            raise Unreadable(
                f"it has two {key.upper()} lines, {excerpt(headers[key])!r} and "
                f"{excerpt(value)!r}. Keep one, or write one file for each."
            )
        body_start = n + 1
    return headers, "\n".join(lines[body_start:]).strip()


def _is_foreign_header(lines: list[str], n: int, first_blank: int, headers: dict[str, str]) -> bool:
    """Whether a line that is no header of ours can be skipped without losing the writer's words."""
    found = _HEADER.fullmatch(lines[n])
    if found is None or (first_blank and n > first_blank):
        return False
    if not _is_addressed(headers):
        return True
    rest = [_HEADER.fullmatch(line) for line in lines[n:first_blank]]
    if not rest or not all(rest):
        return False
    if any(later and later[1].lower() in _ALL_KEYS for later in rest):
        return True
    return found[1].lower() not in _OPENERS and len(found[2].split()) <= 1


def _is_late_header(line: str, key: str, value: str, headers: dict[str, str]) -> bool:
    """After a blank line, `Thread: safety matters` is prose, but `THREAD: auth` is a header."""
    if not _is_addressed(headers):
        return True
    fits = key in _KEYS[_kind(headers)] or (key, value.lower()) == ("kind", _kind(headers))
    return fits and key not in headers and key.upper() in line and len(value.split()) == 1


def _kind(headers: dict[str, str]) -> str:
    kind = headers.get("kind", "").lower()
    return kind if kind in _KEYS else "message"


def _is_addressed(headers: dict[str, str]) -> bool:
    return "to" in headers


def _json_form(text: str) -> tuple[dict[str, str], str]:
    # Shells leave a backslash before punctuation, which JSON does not allow.
    text = re.sub(r"(\\\\)|\\(?=[ !\[\](){}$`'*?#~=%^&;|<>])", lambda found: found[1] or "", text)
    try:
        fields = json.loads(text, strict=False, object_pairs_hook=_json_fields)
    except json.JSONDecodeError as error:
        problem = Unreadable if text.endswith("}") else Unfinished
        raise problem(f"its JSON is broken ({error}). This form is easier:\n{EXAMPLE}") from None
    except RecursionError:
        raise Unreadable("its JSON nests too deeply.") from None
    headers = {}
    for key in (_ALL_KEYS | {"body", "task"}) & fields.keys():
        value = fields[key]
        if isinstance(value, dict | list):
            raise Unreadable(f'its "{key}" must be text, not a list or an object.')
        if value is not None:
            headers[key] = clean(value if isinstance(value, str) else json.dumps(value)).strip()
    task = headers.pop("task", "")
    return headers, headers.pop("body", task)


def _json_fields(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields: dict[str, object] = {}
    for key, value in pairs:
        if fields.setdefault(key.lower(), value) != value:
            raise Unreadable(f'it has "{excerpt(key)}" twice, with different values. Keep one.')
    return fields
