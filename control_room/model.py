"""The records that every part of a room shares. Their JSON form is what the commands print."""

from __future__ import annotations

import secrets
from typing import Any, Literal

from msgspec import Struct, field

OPERATOR = "operator"
SYSTEM = "system"
GENERAL = "general"

Json = dict[str, Any]
State = Literal["starting", "idle", "working", "blocked", "unknown", "exited"]
Status = Literal["queued", "held", "delivering", "delivered", "answered", "failed", "dropped"]
WAITING: tuple[Status, ...] = ("queued", "held", "delivering")

_ID_LETTERS = "abcdefghijkmnpqrstuvwxyz23456789"


def new_id() -> str:
    """Seven characters that are easy to read out and that no parser takes for a number."""
    return secrets.choice(_ID_LETTERS[:24]) + "".join(secrets.choice(_ID_LETTERS) for _ in range(6))


class Message(Struct, frozen=True, kw_only=True):
    """What one recipient gets. A post to a channel is one of these per member."""

    id: str
    post: str
    """Shared by all the records of one post."""
    sender: str = field(name="from")
    to: str
    channel: str | None = None
    """Without its `#`; None for a direct message."""
    thread: str | None = None
    body: str
    status: Status = "queued"
    reason: str | None = None
    """Why it waits, or why it failed."""
    created: float
    attempts: int = 0
    """How often it was handed to the recipient. Any hand-over after the first is marked."""


class Request(Struct, frozen=True, kw_only=True):
    """Something an agent wants to do, and may not until it is decided."""

    id: str
    agent: str
    tool: str
    input: Json
    created: float
    cwd: str = ""
    """The folder that relative paths in the input start from."""
    subagent: str | None = None


class Decision(Struct, frozen=True, kw_only=True):
    """How a request ended. `withdrawn` means that nobody here decided it."""

    behavior: Literal["allow", "deny", "withdrawn"]
    by: str
    surface: str = ""
    """Where the answer was given, such as `ui` or `cli`."""
    input: Json | None = None
    """The edited input, if the operator changed it."""
    message: str | None = None

    def explanation(self) -> str:
        """What the agent is told about a denial."""
        who = "The operator" if self.by == OPERATOR else "Control Room"
        return f"{who} denied this: {self.message}" if self.message else f"{who} denied this."


class Turn(Struct, frozen=True, kw_only=True):
    """One stretch of an agent's work, from a prompt to its final text."""

    id: str
    agent: str
    status: Literal["working", "ok", "error", "interrupted", "cut off"] = "working"
    input: str
    output: str = ""
    messages: tuple[str, ...] = ()
    """The ids of the messages that started it."""
    started: float
    ended: float | None = None


class Conversation(Struct, frozen=True, kw_only=True):
    """A summary of the messages that share a THREAD."""

    thread: str
    people: tuple[str, ...]
    posts: int
    updated: float


class Leftover(Struct, frozen=True, kw_only=True):
    """Work that a stopped room left unfinished, and that waits for the operator's word."""

    kind: Literal["message", "turn"]
    id: str
    agent: str
    text: str
    created: float
