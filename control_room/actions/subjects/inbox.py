"""Defines the actions that list the inbox and deal with its items."""

from __future__ import annotations

from control_room.actions.action import Action, How, Row
from control_room.base.text import count
from control_room.model.inbox import InboxItem


class ListInbox(Action[list[InboxItem]]):
    """List all that needs you, requests first."""


class ReplyToItem(Action[InboxItem]):
    """Answer an item of the inbox. The reply goes to its agent, and the item leaves."""

    id: str
    text: str

    def report(self, result: InboxItem, how: How) -> str:
        return f"Replied to {result.reply_to}."


class DismissItem(Action[InboxItem]):
    """Take an item out of the inbox without answering it."""

    id: str

    def report(self, result: InboxItem, how: How) -> str:
        return f"Dismissed: {result.heading}."


class DismissMessages(Action[list[str]]):
    """Dismiss every message in the inbox that asks nothing."""

    def report(self, result: list[str], how: How) -> str:
        return f"Dismissed {count(len(result), 'message')}."


class ActOnItem(Action[str]):
    """Do one of the things that an item offers, such as `pass` or `merge`."""

    id: str
    label: str

    def report(self, result: str, how: How) -> str:
        return result


ROWS = (
    Row("inbox", ListInbox, cli="inbox", http="control"),
    Row("inboxreply", ReplyToItem, about="item", cli="inbox reply", http="control"),
    Row("inboxdismiss", DismissItem, about="item", cli="inbox dismiss", http="control"),
    Row("inboxclear", DismissMessages, cli="inbox clear", http="control"),
    Row("inboxdo", ActOnItem, about="item", cli="inbox do", http="control"),
)
