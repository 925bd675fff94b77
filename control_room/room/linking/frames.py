"""Defines the frames that keep a link going. Other parts add kinds of their own.

The room that lists another under `rooms:` is the *near* one, and the other is the *far* one.
"""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Raw, Struct

from control_room.model import Json

PROTOCOL = 1


class Frame(Struct, frozen=True, tag_field="frame"):
    """One line of JSON on a link. Give a subclass a `tag` that no other kind has."""


class Hello(Frame, frozen=True, tag="hello"):
    """Opens a link. The far room sends it first. Every later protocol must keep these fields."""

    protocol: int
    version: Annotated[str, Meta(max_length=100)]
    id: Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]
    name: Annotated[str, Meta(max_length=255)]
    folder: Annotated[str, Meta(max_length=4096, pattern=r"\A/[^\x00]*\Z")]


class Beat(Frame, frozen=True, tag="beat"):
    """Shows that the sender is still there."""


class Goodbye(Frame, frozen=True, tag="goodbye"):
    """Says that the sender ends the link on purpose. A far room is then not started again."""

    unlinks: bool = False
    """The near room no longer lists the far one, which can forget it."""


class Call(Frame, frozen=True, tag="call"):
    """Asks the far room to carry out an action. A near room never accepts one."""

    id: int
    action: str
    fields: Json
    surface: str


class Result(Frame, frozen=True, tag="result"):
    """Answers a `Call`, with its value or with why it was refused."""

    id: int
    value: Raw = Raw(b"null")
    error: str | None = None
