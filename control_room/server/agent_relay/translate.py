"""Converts between the protocol's envelopes and the room's messages. No I/O."""

from __future__ import annotations

import re
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from control_room.base.durations import LONGEST
from control_room.base.errors import RoomError
from control_room.base.text import excerpt
from control_room.model import Json, Message
from control_room.model.meta import MessageMeta
from control_room.relay.draft import Draft
from control_room.server.agent_relay.frames import Envelope, Word, checked, frame, present
from control_room.server.agent_relay.identity import Identity


class _Send(Struct):
    body: str = ""
    kind: Word = "message"
    data: Json | None = None
    thread: str | None = None


class _ChannelMessage(Struct):
    channel: str
    body: str = ""
    thread: str | None = None
    mentions: list[str] | None = None
    attachments: list[Any] | None = None
    data: Json | None = None


class Sync(Struct, rename="camel"):
    blocking: bool = False
    correlation_id: Word | None = None
    timeout_ms: Annotated[float, Meta(ge=0)] | None = None


class _SendMeta(Struct):
    importance: float | None = None
    sync: Sync | None = None


def channel_name(text: str) -> str:
    """Return the room's name for a channel that a client gave, or raise RoomError."""
    name = text.removeprefix("#").casefold()
    if not re.fullmatch(r"\w[\w.:-]{0,127}", name):
        raise RoomError(f"{excerpt(text)!r} cannot be a channel. Write it like #dev.")
    return name


def channel_label(name: str) -> str:
    """Return a channel as agent-relay writes it. A private one, such as `dm:a:b`, has no `#`."""
    return name if ":" in name else f"#{name}"


# Inwards


def from_send(envelope: Envelope, who: Identity, person: bool) -> tuple[Draft, Sync | None]:
    """Return the draft for a SEND, and its `sync` options if the sender blocks."""
    if not envelope.to:
        raise RoomError("SEND needs `to`: a name, #channel or *.")
    sent = envelope.read(_Send)
    meta = replace(_meta_of(who, sent.data), topic=envelope.topic, options=envelope.payload_meta)
    if sent.kind != "message":
        meta = replace(meta, kind=sent.kind)
    sync, wait, priority = None, None, 0
    if envelope.payload_meta:
        options = checked(envelope.payload_meta, _SendMeta, "payload_meta")
        if options.importance and options.importance > 50:
            meta = replace(meta, importance=options.importance)
            priority = -2 if options.importance > 75 else -1
        if options.sync and options.sync.blocking:
            sync, wait = options.sync, min((options.sync.timeout_ms or 30_000) / 1000, LONGEST)
    draft = Draft(
        who.name,
        envelope.to,
        sent.body,
        sent.thread,
        wait,
        envelope.topic,
        priority,
        unverified=who.unverified,
        person=person,
        meta=meta,
    )
    return draft, sync


def from_channel_message(envelope: Envelope, who: Identity, person: bool) -> Draft:
    sent = envelope.read(_ChannelMessage)
    meta = replace(_meta_of(who, sent.data), mentions=sent.mentions, attachments=sent.attachments)
    to = f"#{channel_name(sent.channel)}"
    return Draft(
        who.name, to, sent.body, sent.thread, unverified=who.unverified, person=person, meta=meta
    )


def from_ack(payload: Json, who: Identity, question: Message) -> Draft:
    response, data = payload.get("response"), payload.get("responseData")
    body = response if isinstance(response, str) and response.strip() else "ACK"
    if response is False:
        body = "ACK: no"
    if data is not None:
        body += "\n" + msgspec.json.encode(data).decode()
    return Draft(
        who.name,
        question.sender,
        body,
        question.thread,
        unverified=who.unverified,
        reply_to=question.id,
        meta=MessageMeta(ack=payload),
    )


def request_id(draft: Draft) -> str | None:
    """Return the id that the SDK's `request` looks for in the answer, if this is one."""
    data = draft.meta.data or {}
    id = data.get("_correlationId")
    return id if isinstance(id, str) and not data.get("_isResponse") else None


def _meta_of(who: Identity, data: Json | None) -> MessageMeta:
    """Return the meta for a payload's `data`, with the paths of the files that it attaches."""
    files = None
    if data and isinstance(listed := data.get("attachments"), list):
        paths = [item.get("filePath") for item in listed if isinstance(item, dict)]
        files = [path for path in paths if isinstance(path, str)]
    return MessageMeta(borrowed_name=who.borrowed, data=data, files=files)


# Outwards


def correlation_id(question: Message) -> str:
    """Return the id that an explicit ACK must name. For a pane's question it is the message's."""
    sync = (question.meta.options or {}).get("sync") or {}
    return str(sync.get("correlationId") or question.id)


def is_channel_message(message: Message) -> bool:
    """Return whether to send CHANNEL_MESSAGE. An awaited one needs DELIVER, to carry its id."""
    return bool(message.channel) and not message.meta.to and not message.deadline


def channel_frame(message: Message) -> bytes:
    payload = {
        "channel": channel_label(message.channel or ""),
        "body": message.body,
        "thread": message.thread,
        "mentions": message.meta.mentions,
        "attachments": message.meta.attachments,
        "data": message.meta.data,
    }
    return frame("CHANNEL_MESSAGE", present(payload), message.id, **{"from": message.sender})


def deliver_frame(message: Message, seq: int, session: str, *, offline: bool) -> bytes:
    meta = message.meta
    data, options = meta.data, meta.options
    if offline:
        data = (data or {}) | {"_offlineQueued": True}
    if meta.answers is not None:
        options = (options or {}) | {"replyTo": meta.answers}
    if message.deadline:
        timeout = round((message.deadline - message.created) * 1000)
        sync = {"blocking": True, "correlationId": correlation_id(message), "timeoutMs": timeout}
        options = (options or {}) | {"sync": sync}
    payload = {"kind": meta.kind or "message", "body": message.body}
    delivery = {"seq": seq, "session_id": session}
    if original := meta.to or (message.channel and channel_label(message.channel)):
        delivery["originalTo"] = original
    fields = {"from": message.sender, "to": message.to, "topic": meta.topic}
    payload |= present({"data": data, "thread": message.thread})
    return frame("DELIVER", payload, message.id, payload_meta=options, delivery=delivery, **fields)


def ack_frame(request: Envelope, correlation: str, answer: Message) -> bytes:
    """Encode an answer as an ACK. An explicit ACK is passed on as it came."""
    payload = answer.meta.ack if answer.original is None else None
    payload = payload or {"ack_id": request.id, "seq": 0, "response": answer.body}
    return frame("ACK", payload | {"correlationId": correlation}, **{"from": answer.sender})
