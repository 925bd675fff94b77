"""Defines the `relay:`, `channels:` and `http:` sections."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from control_room.base.durations import seconds
from control_room.config.markers import Check, Rest


def _route(text: str) -> str:
    found = re.fullmatch(r"\s*@?([\w.*-][\w.*@-]*?)\s*(?:->|→)\s*@?(#?[\w.*-][\w.*@-]*)\s*", text)
    if found is None:
        raise ValueError(
            f'{text!r} is no route. Write "SENDER -> RECIPIENT" in quotes, such as "Lead -> *" '
            'or "* -> #dev", and a list for several.'
        )
    return f"{found[1]} -> {found[2]}"


def duration(text: str) -> str:
    if seconds(text) < 1:
        raise ValueError(f"{text!r} is under a second. Give a unit, as in 30s, 10m or 1h.")
    return text


Duration = Annotated[str, Check(duration, r"^\s*[0-9.]+\s*[A-Za-z]*\s*$")]


class RelaySettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    review: tuple[Annotated[str, Check(_route, r"\S\s*(->|→)\s*\S")], ...] = ()
    """Routes whose messages wait for you, such as "Lead -> *" or "* -> #dev"."""
    max_hops: Annotated[int, Meta(ge=1, le=1_000_000)] = 50
    """How many messages may lead to one another with no human input."""
    max_rate: Annotated[int, Meta(ge=1, le=100_000_000)] = 120_000
    """How many messages one sender may send in a minute."""
    queue_limit: Annotated[int, Meta(ge=1, le=10_000)] = 200
    """How many messages may wait for one recipient."""
    max_agents: Annotated[int, Meta(ge=1, le=256)] = 16
    """The size of team beyond which only the operator can add to it."""
    await_timeout: Duration = "10m"
    """How long `AWAIT: true` waits for an answer."""


class ChannelSettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    wake: Literal["all", "mentions"] = "all"
    """Whether a post wakes every member, or only those it names."""
    transport: str | None = None
    """telegram, http-ui, vault, or one from another package. Its own keys go beside this one."""
    approvals: Literal["all", "members", "none"] = "all"
    """Whose requests the transport shows, and may decide."""
    options: Annotated[dict[str, Any], Rest(given="transport")] = field(default_factory=dict)


class HttpSettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    host: str = "127.0.0.1"
    """The address to listen on. There is no TLS."""
    port: Annotated[int, Meta(ge=0, le=65_535)] = 0
    """0 is a free one, which is remembered."""
    names: tuple[str, ...] = ()
    """Other host names that the room is reached under, as through a proxy."""
