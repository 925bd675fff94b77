"""Defines an item of the operator's inbox. Its JSON is what `control-room inbox` prints."""

from __future__ import annotations

from typing import Any, Literal

from msgspec import Struct

from control_room.model import SYSTEM

InboxKind = Literal["request", "question", "blocked", "held", "failure", "review", "message"]
SYMBOLS: dict[InboxKind, str] = {
    "request": "▲",
    "question": "?",
    "blocked": "■",
    "held": "‖",
    "failure": "✗",
    "review": "✓",
    "message": "»",
}
"""The symbol of each kind, in the order in which the inbox lists the kinds."""


class ItemAction(Struct, frozen=True):
    """Holds something that the operator can do about an item, besides replying and dismissing."""

    label: str
    """One lower-case word, which is its button and its name in `control-room inbox do`."""
    action: str
    """The name of a row in the table of actions."""
    fields: dict[str, Any] = {}
    settles: bool = True
    """Whether a stored item leaves the inbox once this has succeeded."""


class InboxItem(Struct, frozen=True, kw_only=True):
    """Holds one thing that needs the operator."""

    id: str
    """Short enough to type. The item for a request or a message has that one's id."""
    kind: InboxKind
    agent: str
    """Whom it is about, or `system` if it is about no agent."""
    title: str
    """What follows the agent's name in its heading, such as `asks` or `is blocked on #5 Cart`."""
    text: str
    gist: str = ""
    """The part of the text that a one-line list shows, if that is not its start."""
    created: float
    reply_to: str | None = None
    """Who gets a reply. None if it takes no reply."""
    thread: str | None = None
    task: str | None = None
    """The id of the task that it is about."""
    asks: bool = False
    """The agent has asked the operator something, and waits for the answer."""
    in_pane: bool = False
    """It is dealt with in the agent's pane."""
    actions: tuple[ItemAction, ...] = ()
    room: str | None = None
    """The linked room that it comes from, which alone can deal with it."""
    stale: bool = False
    """That room's link is down, so it takes no answer."""

    @property
    def heading(self) -> str:
        return self.title if self.agent == SYSTEM else f"{self.agent} {self.title}"

    @property
    def has_plain_card(self) -> bool:
        """Return whether it lacks a card of its own kind, as requests and our held mail have."""
        return self.kind != "request" and (self.kind != "held" or self.room is not None)

    @property
    def symbol(self) -> str:
        return SYMBOLS["question" if self.asks else self.kind]
