"""The `relay:`, `channels:` and `http:` sections."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from control_room.config.marks import Check, Rest
from control_room.durations import seconds


def _route(text: str) -> str:
    found = re.fullmatch(r"\s*@?([\w.*-]+?)\s*(?:->|→)\s*@?(#?[\w.*-]+)\s*", text)
    if found is None:
        raise ValueError(
            f'{text!r} is no route. Write "SENDER -> RECIPIENT", such as "Lead -> *" or '
            '"* -> #dev", and a list for several.'
        )
    return f"{found[1]} -> {found[2]}"


def duration(text: str) -> str:
    if seconds(text) < 1:
        raise ValueError(f"{text!r} is under a second. Give a unit, as in 30s, 10m or 1h.")
    return text


class RelaySettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    review: tuple[Annotated[str, Check(_route)], ...] = ()
    max_hops: Annotated[int, Meta(ge=1, le=1_000_000)] = 50
    queue_limit: Annotated[int, Meta(ge=1, le=10_000)] = 200
    max_agents: Annotated[int, Meta(ge=1, le=256)] = 16
    """The size of team beyond which only the operator can add to it."""
    await_timeout: Annotated[str, Check(duration)] = "10m"


class ChannelSettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    wake: Literal["all", "mentions"] = "all"
    transport: str | None = None
    approvals: Literal["all", "members", "none"] = "all"
    """Whose requests the transport shows, and may decide."""
    options: Annotated[dict[str, Any], Rest(given="transport")] = field(default_factory=dict)


class HttpSettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65_535)] = 0
    """0 is a free one, which is remembered."""
    names: tuple[str, ...] = ()
    """Other host names that the room is reached under, as through a proxy."""
