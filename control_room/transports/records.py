"""Defines what passes between the room and a transport, and the errors that a transport raises."""

from __future__ import annotations

from typing import Any, Literal, Protocol

from msgspec import Struct

from control_room.base.errors import RoomError
from control_room.model import Json

Meta = dict[str, str]
"""A backend's own addressing, such as `chat_id`. The room only carries it back."""


class State(Protocol):
    """JSON values that outlast the room, private to one channel's transport."""

    async def get(self, key: str, default: Any = None) -> Any: ...

    async def set(self, key: str, value: object) -> None:
        """Store a value, and wait until it is on disk. After a StoreError, it is stored later."""


class TransportError(RoomError):
    """The backend is out of reach. The room keeps the message, and starts the transport again."""


class ChannelConfigError(TransportError):
    """The operator's setup is at fault. Say what to change."""


class Refused(TransportError):
    """This one call can never succeed, so it is not repeated, and its sender is told."""


class TryLater(TransportError):
    """All is well, but the other side is busy. The transport keeps running."""

    def __init__(self, text: str, seconds: float = 5.0) -> None:
        super().__init__(text)
        self.seconds = seconds


class Sent(Struct, frozen=True, omit_defaults=True):
    sent: tuple[str, ...]
    """The backend's ids for what was written."""
    waiting: str | None = None
    """Set only by the room: why a stored reply has not left yet."""
    left_out: str | None = None
    """What the backend would not take of a reply that it did write. The sender is told."""


class InboundAttachment(Struct, frozen=True, kw_only=True):
    """Describes a file that came with a message. None of its fields is trusted."""

    path: str
    """Whatever the transport's `fetch` needs to find the bytes."""
    mime_type: str = "application/octet-stream"
    filename: str = ""
    size: int | None = None


class InboundMessage(Struct, frozen=True, kw_only=True):
    """Holds a message from outside. Its channel and source come from the context."""

    content: str
    sender: str = "someone"
    """Agents see `sender@channel`, so nobody outside can pass for somebody inside."""
    meta: Meta = {}
    """`reply_to`, `correlation_id` and `delegation_depth` ask for a callback."""
    attachments: tuple[InboundAttachment, ...] = ()
    to: str | None = None
    """One member of the channel, instead of all."""
    thread: str | None = None


class ReplyArgs(Struct, frozen=True, kw_only=True):
    channel: str
    id: str
    """The same on every attempt, so that a backend can tell a repeat."""
    sender: str
    text: str = ""
    files: tuple[str, ...] = ()
    """Absolute paths."""
    reply_to: str | None = None
    """The backend's id of a message to quote."""
    thread: str | None = None
    meta: Meta = {}
    """That of the inbound message that this answers. Empty if nobody has written yet."""


class ReactArgs(Struct, frozen=True, kw_only=True):
    channel: str
    message_id: str
    emoji: str
    meta: Meta = {}


class EditArgs(Struct, frozen=True, kw_only=True):
    channel: str
    message_id: str
    text: str
    meta: Meta = {}


class DownloadArgs(Struct, frozen=True, kw_only=True):
    channel: str
    file_id: str


class PermissionArgs(Struct, frozen=True, kw_only=True):
    channel: str
    request_id: str
    agent: str
    tool_name: str
    description: str
    input: Json
    """All of it. Nobody should be asked to decide on the preview alone."""
    input_preview: str


class Verdict(Struct, frozen=True, kw_only=True):
    request_id: str
    behavior: Literal["allow", "deny"]
    by: str
    """Who answered, for the audit log. The transport has checked that they may."""
    reason: str | None = None
    input: Json | None = None
    """The whole input, to run instead."""


class Outcome(Struct, frozen=True, kw_only=True):
    """Says how a request ended, wherever it was decided."""

    channel: str
    request_id: str
    behavior: Literal["allow", "deny", "withdrawn"]
    by: str
    surface: str
    reason: str | None = None
    input: Json | None = None


class CallbackMetadata(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Describes a finished turn. It has no `reply_to`, so it cannot ask for a callback."""

    callback: Literal["true"]
    status: Literal["ok", "error"]
    source_channel: str
    source_thread: str
    delegation_depth: str
    source_message: str | None = None
    correlation_id: str | None = None
