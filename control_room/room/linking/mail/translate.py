"""Turns messages and tasks into frames, and frames into drafts. No I/O."""

from __future__ import annotations

from typing import Literal

import msgspec

from control_room.base.text import excerpt
from control_room.model import WAITING, Message
from control_room.model.links import Peer, qualify, split_room
from control_room.model.meta import MessageMeta, Origin
from control_room.model.tasks import Task
from control_room.relay.draft import Draft
from control_room.room.linking.mail.frames import (
    LONGEST_REASON,
    MOST_COMMITS,
    Mail,
    Report,
    TaskReport,
)


def mail_for(message: Message, question: Message | None, task: str | None, now: float) -> Mail:
    """Return a message's frame. `question` is the message that it answers.

    Raises ValidationError for one that the other room would end the link over.
    """
    left = (message.deadline or 0) - now
    asked = question.meta.origin if question else None
    mail = Mail(
        id=message.id,
        sender=message.sender,
        to=split_room(message.to)[0],
        body=message.body,
        thread=message.thread,
        wait=min(left, 1e9) if left > 0 else None,
        answers=(asked.id or None) if asked else None,
        unverified=message.unverified,
        expects_reply=message.meta.expects_reply and not message.reply_to,
        place=(message.chain, message.hops) if message.chain and message.hops else None,
        task=task,
    )
    return msgspec.convert(msgspec.to_builtins(mail), Mail)


def draft_for(mail: Mail, peer: Peer, unanswered: list[Message], *, from_near: bool) -> Draft:
    """Return a frame as a draft from `NAME@ROOM`. `unanswered` is what that name has been asked.

    It answers only a question that its recipient put to its sender.
    """
    asked = (m for m in unanswered if m.id == mail.answers)
    question = next((m for m in asked if m.sender.casefold() == mail.to.casefold()), None)
    origin = Origin(peer.id, mail.id, from_near, mail.expects_reply)
    return Draft(
        qualify(mail.sender, peer.name),
        mail.to,
        mail.body,
        mail.thread,
        mail.wait,
        unverified=mail.unverified,
        reply_to=question.id if question else None,
        place=mail.place,
        # The sender's own room tells it of a failure.
        meta=MessageMeta(origin=origin, no_notice=True, borrowed_name=mail.unverified),
    )


def report_for(id: str, message: Message | None) -> Report:
    """Return how a message stands. None is one that was stored here, and has since been pruned."""
    if message is None:
        return Report(id, "failed", "It was stored, and may have been read, but its record is gone")
    reason = excerpt(message.reason or "", LONGEST_REASON)
    if message.status in WAITING:
        return Report(id, "waiting", reason)
    return Report(id, "failed" if message.status in ("failed", "dropped") else "delivered", reason)


def handover_report(id: str, task: Task, message: Message | None) -> Report:
    """Return how the message that brought a task stands. `message` takes it on to its owner."""
    if task.status in ("ready", "waiting") and not task.problem:
        why = (message.reason or "") if message else f"{task.owner} has another task"
        return Report(id, "waiting", excerpt(why, LONGEST_REASON))
    if task.began:
        return Report(id, "delivered")
    return Report(id, "failed", excerpt(task.reason or "The task was dropped", LONGEST_REASON))


def task_report(handover: str, task: Task | None) -> TaskReport:
    """Return how a task stands. None is one that the board has no record of."""
    status: Literal["open", "idle", "blocked", "done"] = "done" if task and task.ended else "open"
    if task is None or task.status == "dropped":
        return TaskReport(handover=handover, status="dropped")
    if task.problem:
        status = "idle" if task.problem == "idle" else "blocked"
    return TaskReport(
        handover=handover,
        status=status,
        text=task.result or task.reason or "",
        has_branch=task.branch is not None,
        commits=tuple(excerpt(line, LONGEST_REASON) for line in task.commits[-MOST_COMMITS:]),
    )
