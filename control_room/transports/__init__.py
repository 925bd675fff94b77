"""Connects a channel to something outside the room. The names below are public."""

from control_room.model.access import Grant, Scope
from control_room.model.turns import ThreadRecord, Usage
from control_room.store.connection import StoreError
from control_room.transports.interface import Transport, TransportContext, read_options
from control_room.transports.records import (
    CallbackMetadata,
    ChannelConfigError,
    DownloadArgs,
    EditArgs,
    InboundAttachment,
    InboundMessage,
    Outcome,
    PermissionArgs,
    ReactArgs,
    Refused,
    ReplyArgs,
    Sent,
    State,
    TransportError,
    TryLater,
    Verdict,
)
from control_room.transports.routes import HttpCall, HttpError, Route

__all__ = [
    "CallbackMetadata",
    "ChannelConfigError",
    "DownloadArgs",
    "EditArgs",
    "Grant",
    "HttpCall",
    "HttpError",
    "InboundAttachment",
    "InboundMessage",
    "Outcome",
    "PermissionArgs",
    "ReactArgs",
    "Refused",
    "ReplyArgs",
    "Route",
    "Scope",
    "Sent",
    "State",
    "StoreError",
    "ThreadRecord",
    "Transport",
    "TransportContext",
    "TransportError",
    "TryLater",
    "Usage",
    "Verdict",
    "read_options",
]
