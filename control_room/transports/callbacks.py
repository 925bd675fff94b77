"""Decides whether a finished turn is reported to another channel, and in what words. No I/O.

Two guards end a chain: a callback never asks for one itself, and none is sent from depth 8 on.
"""

from __future__ import annotations

from collections.abc import Mapping

import msgspec

from control_room.base.text import excerpt
from control_room.transports.records import CallbackMetadata, Meta

DEEPEST = 8


def is_callback(meta: Mapping[str, str]) -> bool:
    return meta.get("callback") == "true"


def depth(meta: Mapping[str, str]) -> int:
    try:
        return max(int(meta.get("delegation_depth", "")), 0)
    except ValueError:
        return 0


def target(meta: Mapping[str, str]) -> str | None:
    """Return the channel that an inbound message wants its callback sent to, or None."""
    if is_callback(meta) or depth(meta) >= DEEPEST:
        return None
    return meta.get("reply_to", "").strip().removeprefix("#").casefold() or None


def metadata(
    asked: Mapping[str, str], *, ok: bool, channel: str, thread: str, message: str | None
) -> CallbackMetadata:
    return CallbackMetadata(
        callback="true",
        status="ok" if ok else "error",
        source_channel=channel,
        source_thread=thread,
        source_message=message,
        correlation_id=asked.get("correlation_id") or None,
        delegation_depth=str(depth(asked) + 1),
    )


def as_meta(callback: CallbackMetadata) -> Meta:
    return dict(msgspec.to_builtins(callback))


def notice(agent: str, callback: CallbackMetadata) -> str:
    """Return a callback's text, which says where the result is and does not hold it."""
    ended = "has finished" if callback.status == "ok" else "has failed"
    facts = as_meta(callback)
    keys = ("correlation_id", "source_message", "source_thread", "delegation_depth")
    details = ", ".join(f"{key}: {excerpt(facts[key], 200)}" for key in keys if key in facts)
    return f"Callback: the turn of {agent} in #{callback.source_channel} {ended} ({details})."
