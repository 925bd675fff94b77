"""Decides which items a message or a turn adds to the inbox, and which it settles. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterable

from control_room.model import OPERATOR, SYSTEM, Message, Turn
from control_room.model.inbox import InboxItem, ItemAction
from control_room.room.inbox.derived import shortened
from control_room.room.inbox.questions import closing_words, ends_by_asking, last_question

_MENTION = re.compile(rf"(?i)(?<![\w-])@{OPERATOR}(?![\w-])")


def is_for_operator(message: Message) -> bool:
    """Return whether a message is addressed to the operator, or names them in a channel."""
    if message.sender == OPERATOR or message.meta.copy_of:
        return False
    if message.to == OPERATOR:
        # A broadcast that nobody subscribes to is stored under the operator's name.
        return message.status == "delivered" and (message.meta.to != "*" or bool(message.channel))
    is_first_record = message.post == f"p{message.id}"
    return bool(message.channel and is_first_record and _MENTION.search(message.body))


def message_item(message: Message) -> InboxItem:
    """Return the item for a message to the operator. A notice of lost mail is a failure."""
    if message.sender == SYSTEM:
        return _notice_item(message)
    asks = message.deadline is not None or ends_by_asking(message.body)
    title = "asks" if asks else "writes"
    if message.unverified:
        title = f"(unverified) {title}"
    if message.channel:
        title += f" in #{message.channel}"
    return InboxItem(
        id=message.id,
        kind="message",
        agent=message.sender,
        title=title,
        text=shortened(message.body),
        gist=last_question(message.body) if asks else "",
        created=message.created,
        reply_to=message.sender,
        thread=message.thread,
        task=message.meta.about_task,
        asks=asks,
    )


def _notice_item(notice: Message) -> InboxItem:
    lost = (notice.meta.data or {}).get("_undelivered")
    resend = ItemAction("resend", "message", {"action": "resend", "id": lost})
    return InboxItem(
        id=notice.id,
        kind="failure" if lost else "message",
        agent=SYSTEM,
        title="A message was not delivered" if lost else "The room says",
        text=shortened(notice.body),
        created=notice.created,
        actions=(resend,) if lost else (),
    )


def question_id(turn_id: str) -> str:
    return f"q{turn_id[:6]}"


def failure_id(agent: str) -> str:
    return f"turn-{agent}"


def question_item(turn: Turn, kept: Iterable[InboxItem]) -> InboxItem | None:
    """Return the item for a turn that ended by asking something, or None.

    There is none if the agent's `kept` items hold that question already, or one that it sent as a
    message during the turn.
    """
    if turn.status != "ok" or not ends_by_asking(turn.output):
        return None
    text = closing_words(turn.output)
    if any(item.asks and (item.created >= turn.started or item.text == text) for item in kept):
        return None
    return InboxItem(
        id=question_id(turn.id),
        kind="question",
        agent=turn.agent,
        title="asks",
        text=text,
        gist=last_question(text),
        created=turn.ended or turn.started,
        reply_to=turn.agent,
        asks=True,
    )


def failure_item(turn: Turn) -> InboxItem:
    """Return the item for a turn that ended in an error."""
    return InboxItem(
        id=failure_id(turn.agent),
        kind="failure",
        agent=turn.agent,
        title="failed in its turn",
        text=closing_words(turn.output) or "Its CLI gave no reason.",
        created=turn.ended or turn.started,
        reply_to=turn.agent,
        in_pane=True,
    )


def answered_by(message: Message, kept: Iterable[InboxItem]) -> list[str]:
    """Return which of its recipient's items a direct message from the operator answers.

    A reply in the inbox answers its own item alone, and what the task board sends in the operator's
    name answers nothing. Any other answers the questions that ended turns, and the messages in its
    thread.
    """
    if message.meta.inbox_item or message.meta.about_task:
        return []
    return [
        item.id
        for item in kept
        if item.kind == "question" or (item.kind == "message" and item.thread == message.thread)
    ]


def repeated_by(review: InboxItem, kept: Iterable[InboxItem]) -> list[str]:
    """Return the board's messages about the task whose result a review item shows."""
    return [
        item.id
        for item in kept
        if item.kind == "message" and item.task and item.task == review.task
    ]


def passed_on_by(message: Message, kept: Iterable[InboxItem]) -> list[str]:
    """Return the sender's closing questions that a message carries to whoever they were for."""
    return [item.id for item in kept if item.kind == "question" and item.gist in message.body]
