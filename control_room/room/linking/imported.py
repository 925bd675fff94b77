"""Turns what a far room sends into records for this one. No I/O.

Every name and id gets `@ROOM`, and every text is cut to a limit. What an operator decides on stays
as it was sent, since each surface spells out what is hidden in it.
"""

from __future__ import annotations

import re
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from control_room.base.text import clean, excerpt
from control_room.cards.target import OnDisk, keep_disk
from control_room.model import AgentSummary, Decision, Request
from control_room.model.inbox import InboxItem, ItemAction
from control_room.model.links import LinkedRequest, qualify, split_room
from control_room.model.summary import AgentReport
from control_room.model.tasks import TaskOrigin

S = TypeVar("S", bound=msgspec.Struct)

_LONGEST_TEXT = 20_000
_LONGEST_LABEL = 2000
_MOST_PARTS = 20


def name(far_name: str, room: str) -> str:
    """Return an agent's name. It is one short word, so that no part of it can hide the room."""
    return qualify(re.sub(r"[^\w@.+#-]", "_", far_name[:40]) or "_", room)


def tidied(record: S) -> S:
    """Return a record whose texts and lists are short, and hold no control characters."""

    def tidy(value: Any) -> Any:
        if isinstance(value, str):
            return clean(value[:_LONGEST_LABEL])
        if isinstance(value, dict):
            return {key: tidy(part) for key, part in value.items()}
        if isinstance(value, list | tuple):
            return [tidy(part) for part in value[:_MOST_PARTS]]
        return value

    return msgspec.convert(tidy(msgspec.to_builtins(record)), type(record))


def agent(far: AgentSummary, room: str) -> AgentSummary:
    far = tidied(far)
    others = tuple(name(other, room) for other in far.waits_for)
    cli, detail = excerpt(far.cli, 40), excerpt(far.detail, 200)
    return replace(far, name=name(far.name, room), cli=cli, detail=detail, waits_for=others)


def report(far: AgentReport, room: str) -> AgentReport:
    """Return an agent's part of a summary. Raises ArithmeticError if a figure cannot be shown."""
    far = tidied(far)
    others = tuple(name(other, room) for other in far.waits_for)
    far = replace(far, agent=name(far.agent, room), waits_for=others, task_id=None)
    _ = far.facts(), far.cost, far.standing
    return far


def item(far: InboxItem, room: str, now: float) -> InboxItem:
    """Return an item. Its actions only name themselves to the far room, and never run here."""
    text, far = far.text[:_LONGEST_TEXT], tidied(far)
    id = qualify(far.id, room)
    actions = (
        ItemAction(_label(action.label), "inboxdo", {"id": id, "label": action.label})
        for action in far.actions
    )
    return replace(
        far,
        id=id,
        agent=name(far.agent, room),
        text=text,
        created=_not_after(now, far.created),
        reply_to=far.reply_to and name(far.reply_to, room),
        task=far.task and qualify(far.task, room),
        actions=tuple(actions),
        room=room,
        stale=False,
    )


def renumbered(item: InboxItem, origin: TaskOrigin) -> InboxItem:
    """Return an item about the copy of one of this room's tasks, with the task's number here."""
    number, _, owner = origin.key.partition(" ")
    if not (item.task and number.isdecimal() and owner == item.agent):
        return item
    title = item.title.replace(f"#{split_room(item.task)[0]} ", f"#{number[:9]} ", 1)
    return replace(item, task=number[:9], title=title)


def request(far: Request, on_disk: OnDisk, room: str, now: float) -> LinkedRequest:
    fields: dict[str, Any] = asdict(tidied(replace(far, input={}))) | {
        "id": qualify(far.id, room),
        "agent": name(far.agent, room),
        "tool": far.tool[:_LONGEST_LABEL],
        "input": far.input,
        "cwd": far.cwd[:4096],
        "created": _not_after(now, far.created),
    }
    return keep_disk(LinkedRequest(**fields, room=room), on_disk)


def decision(far: Decision, room: str) -> Decision:
    """Return a decision, whose surface is never taken for one of this room's."""
    edited, far = far.input, tidied(replace(far, input=None))
    is_qualified = not far.surface or far.surface.startswith("room ")
    surface = far.surface if is_qualified else f"room {room}: {far.surface}"
    return replace(far, input=edited, surface=surface)


def _label(far_label: str) -> str:
    """Return a button's word. `merge` alone would mean a merge into this room's project."""
    word = re.sub(r"[^\w-]", "-", far_label[:36]) or "-"
    return "merge-there" if word == "merge" else word


def _not_after(now: float, moment: float) -> float:
    return min(now, max(0.0, moment))
