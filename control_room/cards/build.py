"""Builds a request's card. Input that no other block shows becomes a `Field`. No I/O.

To say more on every surface, add a `Note` in `_warnings` or `_notes`.
"""

from __future__ import annotations

import re
from pathlib import Path

from control_room.cards.blocks import (
    Block,
    Card,
    Command,
    Diff,
    Field,
    Note,
    Patch,
    Plan,
    Target,
    fields_of,
    is_object_list,
)
from control_room.cards.questions import QUESTIONS_KEY, is_question, question_blocks
from control_room.cards.summary import card_kind, headline, relative_path
from control_room.cards.target import OnDisk
from control_room.model import REACH, Json, Request
from control_room.model.links import LinkedRequest, stale_note
from control_room.vendors import tool_spec
from control_room.vendors.spec import EDIT, ToolSpec

_REASON_KEYS = ("description", "justification")
_LOCAL_HOST = re.compile(r"(.*\.)?localhost|(127|0)\.[\d.]+")
_HOST_NOTE = (
    "A yes opens this host to its commands until the room stops. "
    "The agent restarts for that when it is idle, and keeps its conversation."
)
_TEXT_BLOCKS: dict[str, type[Command | Patch | Plan]] = {
    "shell": Command,
    "patch": Patch,
    "plan": Plan,
}


def build_card(request: Request, on_disk: OnDisk | None = None) -> Card:
    """Return a request's card. `on_disk` comes from `look_at_disk`, for a request that is open."""
    on_disk = on_disk or OnDisk()
    rest = dict(request.input)
    main = _pop_main_blocks(request, rest, on_disk)
    main += _pop_reason(request, rest)
    return Card(
        kind=card_kind(request),
        headline=headline(request),
        warnings=_warnings(request, on_disk),
        blocks=tuple(main),
        fields=fields_of(rest),
        notes=_notes(request),
    )


def _warnings(request: Request, on_disk: OnDisk) -> tuple[Note, ...]:
    texts = []
    if isinstance(request, LinkedRequest) and request.stale:
        texts.append(stale_note(request.room))
    if request.sandbox == "outside":
        texts.append("This leaves the sandbox: it runs as you, with your files and network")
    if request.tool == REACH and _LOCAL_HOST.fullmatch(str(request.input.get("host"))):
        texts.append("This opens every local port of this machine to its commands")
    texts += [
        f"{relative_path(path, request.cwd)} leads through a link to {real}"
        for path, real in on_disk.links
    ]
    return tuple(Note(f"⚠ {text}", "warning") for text in texts)


def _notes(request: Request) -> tuple[Note, ...]:
    notes = [Note(f"for {request.task}", "info")] if request.task else []
    if request.tool == REACH:
        notes.append(Note(_HOST_NOTE, "info"))
    if why := request.why:
        if request.cwd:
            why = why.replace(f"`{request.cwd}/", "`")
        notes.append(Note(_from_home(why), "warning"))
    if request.cwd and card_kind(request) == "call":
        notes.append(Note(f"in {_from_home(request.cwd)}"))
    return tuple(notes)


def _from_home(text: str) -> str:
    """Return a path, or a sentence that quotes paths, with `~` for the home folder."""
    home = re.escape(str(Path.home()))
    return re.sub(f"(^|`){home}(?=/|$)", r"\1~", text)


def _pop_reason(request: Request, rest: Json) -> list[Field]:
    """Return the reason that the agent gave for a command, and remove its key."""
    keys = _REASON_KEYS if tool_spec(request.tool, request.cli).kind == "shell" else ()
    return [Field("reason", rest.pop(key)) for key in keys if _has_texts(rest, key)]


def _pop_main_blocks(request: Request, rest: Json, on_disk: OnDisk) -> list[Block]:
    """Return the blocks for the keys that this tool shows in its own way, and remove the keys."""
    spec = tool_spec(request.tool, request.cli)
    if is_question(request):
        del rest[QUESTIONS_KEY]
        return [*question_blocks(request)]
    if spec.kind in _TEXT_BLOCKS and _has_texts(rest, spec.editable):
        return [_TEXT_BLOCKS[spec.kind](rest.pop(spec.editable))]
    if _has_texts(rest, spec.path):
        target = Target(spec.path, relative_path(rest.pop(spec.path), request.cwd))
        return [target, *_pop_changes(spec, rest, on_disk)]
    return []


def _pop_changes(spec: ToolSpec, rest: Json, on_disk: OnDisk) -> list[Block]:
    blocks: list[Block] = []
    if spec.kind == "write" and _has_texts(rest, spec.editable):
        if on_disk.effect:
            blocks.append(Note(on_disk.effect))
        blocks.append(Diff(on_disk.old_text, rest.pop(spec.editable), whole_file=True))
    elif spec.kind == "edit":
        blocks += _pop_diff(spec, rest)
        edits = rest.pop("edits") if is_object_list(rest.get("edits")) else []
        for number, edit in enumerate(map(dict, edits), 1):
            blocks.append(Note(f"Edit {number} of {len(edits)}", "info"))
            blocks += _pop_diff(EDIT, edit)
            blocks += fields_of(edit)
    return blocks


def _pop_diff(spec: ToolSpec, edit: Json) -> list[Diff]:
    if not _has_texts(edit, spec.old, spec.editable):
        return []
    return [Diff(edit.pop(spec.old), edit.pop(spec.editable))]


def _has_texts(input: Json, *keys: str) -> bool:
    """Return whether each key holds text. An empty key means that the tool has no such part."""
    return all(key and isinstance(input.get(key), str) for key in keys)
