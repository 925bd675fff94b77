"""Holds the records of who may use a room, and of the changes that need a person's consent."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

Scope = Literal["read", "send", "write", "decide", "control", "admin"]


class Grant(Struct, frozen=True, kw_only=True):
    """Who is calling, and what they may do. No scope includes another."""

    id: str
    name: str
    scopes: tuple[Scope, ...]


class Browser(Struct, frozen=True, kw_only=True):
    """A browser that is signed in to the web page."""

    id: str
    device: str
    created: float
    expires: float


class Person(Struct, frozen=True, kw_only=True):
    """Someone who may write to a channel from outside, or who asks to."""

    channel: str
    id: str
    name: str = ""
    """Their own choice, so it proves nothing."""
    status: Literal["waiting", "paired", "listed"]
    code: str | None = None
    since: float | None = None


class Review(Struct, frozen=True):
    """How the files differ from those last run."""

    diff: str = ""
    concerns: tuple[str, ...] = ()
    """What needs the person's consent."""
    digest: str = ""
    """Names these very files, so that consent cannot be carried over to others."""
