"""Describes how a message came into the room or leaves it, as `Message.meta`.

The field names are stored in the database and printed as JSON, so they must not change. A field
that has its default value is left out of the JSON.
"""

from __future__ import annotations

import functools
from typing import Any, TypeVar

from msgspec import UNSET, Struct, UnsetType, defstruct, field
from msgspec.structs import asdict

S = TypeVar("S", bound=Struct)


class InboundMeta(Struct, frozen=True):
    """Says where a message from outside the room came from."""

    channel: str
    source: str
    """The kind of transport that brought it, or `http` or `callback`."""
    person: bool
    """False for a callback, which gets no reply."""
    meta: dict[str, Any]
    """The transport's own details, such as the chat's id."""


class OutboundMeta(Struct, frozen=True, omit_defaults=True):
    """Says how a transport is to send a message out of the room."""

    answers: str | None = None
    """The id of the inbound message that this one answers."""
    meta: dict[str, Any] | None = None
    """The transport's own details, which choose the chat."""
    files: list[str] | None = None
    quote: str | UnsetType | None = UNSET
    """The id, in the chat, of the message to quote."""
    textless: bool = False
    """The body only lists the files, and is not sent."""
    callback: dict[str, Any] | None = None
    """The fields of a `CallbackMetadata`, if the message is a callback."""


class Origin(Struct, frozen=True, omit_defaults=True):
    """Says which message of a linked room this one is."""

    room_id: str
    id: str
    """Its id in that room. It is empty if that room has been told the outcome already."""
    from_near: bool = False
    """That room links this one, so its operator is this room's too."""
    expects_reply: bool = True


class StagedFile(Struct, frozen=True, omit_defaults=True):
    """Holds a saved attachment's `path` and `type`, or an unsaved one's `name` and `problem`."""

    path: str | None = None
    type: str | None = None
    name: str | None = None
    problem: str | None = None


class MessageMeta(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """Holds what the sockets, the transports and the relay record about one message."""

    # Set by agent-relay's two sockets.
    borrowed_name: bool = False
    """The sender claimed a pane's name from outside that pane."""
    data: dict[str, Any] | None = None
    topic: str | None = None
    options: dict[str, Any] | None = None
    """The frame's `payload_meta`, as it came."""
    mentions: list[str] | None = None
    attachments: list[Any] | None = None
    files: list[str] | None = None
    """The paths of attached files. MCP's `reply` sets them too."""
    kind: str | None = None
    """The payload's kind, unless that is `message`."""
    importance: float | None = None
    request: str | None = None
    """The id that the SDK's `request` looks for in the answer."""
    answers: str | None = None
    """The `request` of the message that this one answers."""
    ack: dict[str, Any] | None = None
    """The payload of the ACK frame that this message stands for."""
    copy_of: str | None = None
    """The original's recipient, if this is a copy for a shadow."""
    inject: str | None = None
    """The id that a client of the inject socket gave it."""
    label: str | None = None
    """What its header shows in place of its id."""

    # Set by channels that have a transport.
    inbound: InboundMeta | None = None
    staged: list[StagedFile] | None = None
    only: str | None = None
    """The one member of the channel to whom an inbound message was addressed."""
    outbound: OutboundMeta | None = None
    sent: list[Any] | None = None
    """The ids that the transport gave it."""
    left_out: str | None = None
    """What the transport could not send, and why."""

    # Set by links between rooms.
    origin: Origin | None = None
    handed_to: str | None = None
    """The id of the linked room that it was handed to."""

    # Set by the room.
    to: str | None = None
    """`*` or `@users`, if it was addressed that way."""
    edited: bool = False
    """The operator edited the message that this one was redirected or resent from."""
    no_notice: bool = field(name="untold", default=False)
    """Its sender gets no notice that it failed."""
    final_text_of: str | None = None
    """The id of the headless turn whose final text it is."""
    inbox_item: str | None = None
    """The id of the item in the operator's inbox to which it is the reply."""
    about_task: str | None = None
    """The id of the task that it hands over or reports on."""

    @property
    def chat_details(self) -> dict[str, Any]:
        """Return the transport's own details of a message from outside, or none for any other."""
        return self.inbound.meta if self.inbound else {}

    @property
    def expects_reply(self) -> bool:
        """Return whether a headless recipient's final text should go back to the sender.

        It should not for a final text, a copy, a broadcast, a message from the task board, or one
        that has a transport's or a socket client's details, here or in the room that it came from.
        No other field matters.
        """
        if self.about_task or (self.origin and not self.origin.expects_reply):
            return False
        if self.final_text_of or self.copy_of or self.to or self.inbound or self.outbound:
            return False
        from_socket = (
            self.inject, self.kind, self.topic, self.data, self.options,
            self.mentions, self.attachments, self.ack, self.answers,
        )  # fmt: skip
        return all(value is None for value in from_socket)


def with_unknown_keys(record: S, stored: dict[str, Any]) -> S:
    """Return `record` with the keys of `stored` that its type lacks, at any depth.

    Another version may have stored them. They become fields of a subclass, so that `replace` and
    every JSON encoder keep them without knowing of them.
    """
    values = asdict(record)
    keys = record.__struct_encode_fields__
    for name, key in zip(record.__struct_fields__, keys, strict=True):
        value = values[name]
        if isinstance(value, Struct):
            values[name] = with_unknown_keys(value, stored[key])
        elif isinstance(value, list) and value and isinstance(value[0], Struct):
            values[name] = list(map(with_unknown_keys, value, stored[key]))
    shape = type(record)
    if unknown := tuple(key for key in stored if key not in keys):
        shape = _subclass_with(shape, unknown)
        values |= {f"unknown_{number}": stored[key] for number, key in enumerate(unknown)}
    return shape(**values)


@functools.cache
def _subclass_with(shape: type[Struct], keys: tuple[str, ...]) -> Any:
    fields = [
        (f"unknown_{number}", Any, field(name=key, default=UNSET))
        for number, key in enumerate(keys)
    ]
    return defstruct(shape.__name__, fields, bases=(shape,), kw_only=True)
