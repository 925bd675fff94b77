"""Writes messages and threads as notes, and reads them back. No I/O."""

from __future__ import annotations

import contextlib
import json
import math
import re
import uuid
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from control_room.base.text import excerpt
from control_room.model.turns import Thread, ThreadRecord, Usage, fold, safe
from control_room.transports.records import InboundAttachment, InboundMessage, Meta

MESSAGE, THREAD = "agent/message", "agent/thread"
INBOUND, OUTBOUND = f"{MESSAGE}/inbound", f"{MESSAGE}/outbound"
LONGEST_QUOTED = 1 << 20
"""The most bytes of a text file that are written into a note."""
SPELLINGS = {"hash": "#", "plain": ""}
TAGS = {
    MESSAGE: "A message to or from a channel of agents.",
    INBOUND: "A message for the agents.",
    OUTBOUND: "A message from the agents.",
    THREAD: "An agent's record of turns.",
}


class Attachment(msgspec.Struct, rename="camel"):
    path: str
    mime_type: str = "application/octet-stream"


class Note(msgspec.Struct, rename="camel"):
    id: str
    content: str | None = None
    tags: list[str] | None = None
    metadata: dict[str, Any] | None = None
    created_at: str = ""
    updated_at: str | None = None

    @property
    def meta(self) -> Meta:
        given = (self.metadata or {}).items()
        return {k: v if isinstance(v, str) else json.dumps(v) for k, v in given if v is not None}

    @property
    def channel(self) -> str:
        return (self.meta.get("agent") or self.meta.get("channel", "")).casefold()

    @property
    def is_from_agents(self) -> bool:
        """Return whether it is a reply or a thread's record, which is no inbound message."""
        tagged = any(tag.removeprefix("#") in (OUTBOUND, THREAD) for tag in self.tags or ())
        return tagged or self.meta.get("direction") == "outbound"

    @property
    def triggers(self) -> list[str]:
        """Return the names of the triggers whose webhooks have accepted it."""
        mark = "_rendered_at"
        return [key.removesuffix(mark) for key in self.metadata or () if key.endswith(mark)]

    @property
    def created(self) -> float:
        """Return the time that its writer gave it, in any zone. An unreadable time sorts last."""
        try:
            return datetime.fromisoformat(self.created_at).timestamp()
        except ValueError:
            return math.inf


def inbound(note: Note, files: list[Attachment]) -> InboundMessage:
    return InboundMessage(
        content=note.content or "",
        sender=note.meta.get("sender", "someone"),
        to=note.meta.get("to") or None,
        thread=note.meta.get("thread") or None,
        meta=note.meta | {"note_id": note.id, "source": "vault"},
        attachments=tuple(InboundAttachment(path=f.path, mime_type=f.mime_type) for f in files),
    )


def late_files(note: Note, files: list[Attachment]) -> InboundMessage:
    """Return the message that brings files attached to a note after it was passed on."""
    message = inbound(note, files)
    text = f'(I attached this to my note {note.id}: "{excerpt(message.content, 200)}")'
    meta = {key: value for key, value in message.meta.items() if key != "reply_to"}
    return replace(message, content=text, meta=meta)  # One callback for each note is enough.


def quoted_file(name: str, data: bytes) -> str | None:
    """Return a text file as a Markdown code block under its name, or None for any other file."""
    if len(data) > LONGEST_QUOTED or b"\0" in data:
        return None
    try:
        text = data.decode("utf-8-sig").removesuffix("\n")
    except UnicodeDecodeError:
        return None
    fence = max(re.findall(r"`{2,}", text), key=len, default="``") + "`"
    return f"{excerpt(name, 200)}:\n\n{fence}\n{text}\n{fence}"


def thread_path(channel: str, leaf: str) -> str:
    return f"Threads/{safe(channel)}/{safe(leaf)}"


def path_of(record: ThreadRecord) -> str:
    if record.mode == "multi-threaded":
        return thread_path(record.channel, record.thread_id or str(uuid.uuid4()))
    return thread_path(record.channel, record.name or record.channel)


def folded(note: Note | None, record: ThreadRecord) -> Thread:
    """Return a note's thread after one more write. A repeated write is not counted again."""
    before = _thread(note.meta, record) if note else None
    if before and before.status != "working" and before.last_turn_at == record.ended_at:
        record = replace(record, same_turn=True)
    return fold(before, record)


def thread_metadata(thread: Thread, record: ThreadRecord) -> Meta:
    usage = thread.usage
    optional = {
        "last_turn_at": thread.last_turn_at,
        "definition": record.definition,
        "session": thread.session,
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "total_cost_usd": f"{usage.total_cost_usd or 0:.9f}".rstrip("0").rstrip("."),
    }
    return {
        "agent": thread.channel,
        "mode": thread.mode,
        "status": thread.status,
        "started_at": thread.started_at,
        "turn_count": str(thread.turn_count),
    } | {key: str(value) for key, value in optional.items() if value and value != "0"}


def thread_body(thread: Thread, record: ThreadRecord) -> str:
    outcome = {"ok": "Reply", "error": "Error"}.get(record.status)
    parts = [
        "## Summary",
        f"{thread.name} in {thread.channel}, {thread.mode}. Turns: {thread.turn_count}. "
        f"Status: {thread.status}.",
        "## Latest turn",
        f"**Input:** {record.input}",
        f"**{outcome}:** {record.output}" if outcome else "Still working.",
    ]
    return "\n\n".join(parts) + "\n"


def _thread(meta: Meta, record: ThreadRecord) -> Thread:
    """Read a thread from a note. Anybody can edit one, so a bad number counts as unknown."""

    def number(key: str) -> float:
        with contextlib.suppress(ValueError):
            if math.isfinite(value := float(meta.get(key, ""))):
                return value
        return 0

    return Thread(
        channel=record.channel,
        name=record.name or record.channel,
        mode=record.mode,
        status="working" if meta.get("status") == "working" else "ok",
        started_at=meta.get("started_at") or record.started_at,
        turn_count=int(number("turn_count")),
        last_turn_at=meta.get("last_turn_at"),
        session=meta.get("session") or None,
        usage=Usage(
            input_tokens=int(number("input_tokens")) or None,
            output_tokens=int(number("output_tokens")) or None,
            total_cost_usd=number("total_cost_usd") or None,
        ),
    )
