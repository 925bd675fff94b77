"""Builds one `Message` for each recipient of a post. No I/O."""

from __future__ import annotations

import re
import time
from collections.abc import Callable

from msgspec.structs import replace

from control_room.base.durations import seconds
from control_room.base.text import excerpt
from control_room.config.settings import Settings
from control_room.model import OPERATOR, SYSTEM, Message
from control_room.model.meta import MessageMeta
from control_room.relay.awaits import Awaits
from control_room.relay.directory import Directory, Route
from control_room.relay.draft import Draft
from control_room.relay.holds import Holds, mentions
from control_room.relay.hops import HopCounter
from control_room.relay.ids import Ids
from control_room.relay.outside import Origins


class RecordBuilder:
    """Turns a draft into records, each with its id, hop count, hold and the question it answers."""

    def __init__(
        self,
        directory: Directory,
        ids: Ids,
        hop_counter: HopCounter,
        holds: Holds,
        awaits: Awaits,
        origins: Origins,
        settings: Callable[[], Settings],
        is_typed_into: Callable[[str], bool],
    ) -> None:
        self._directory = directory
        self._ids = ids
        self._hop_counter = hop_counter
        self._holds = holds
        self._awaits = awaits
        self._origins = origins
        self._settings = settings
        self._is_typed_into = is_typed_into

    def route(self, draft: Draft) -> Route:
        """Return who gets a draft. Raises Undeliverable."""
        if draft.to.startswith("#") and (channel := draft.to[1:]) in self._directory.channels:
            if draft.meta.outbound:
                return self._directory.outbound_route(channel)
            if draft.meta.inbound and draft.meta.inbound.channel == channel:
                return self._directory.inbound_route(channel, draft.only)
        return self._directory.route(draft.sender, draft.to, draft.topic)

    def records(self, draft: Draft, route: Route) -> list[Message]:
        """Return a draft's record for each recipient on the route."""
        ids = [self._ids.take() for _ in route.recipients]
        sender = draft.sender
        post = f"p{ids[0]}"
        now = time.time()
        thread = _tidy_thread(draft.thread) if draft.thread else None
        human = draft.person or sender == OPERATOR
        deadline = None
        if draft.wait is not None:
            deadline = now + (draft.wait or seconds(self._settings().relay.await_timeout))
        outside = self._directory.outside
        records = []
        for id, name in zip(ids, route.recipients, strict=True):
            if human:
                self._hop_counter.end_chain_of(name)
            # Programs outside may talk to each other for as long as they like: no pane pays.
            counts = not human and sender != SYSTEM and not (sender in outside and name in outside)
            chain, hops = self._place(draft, post) if counts else (None, 0)
            reply_to = draft.reply_to
            meta = self._meta_for(draft, route, name)
            if question := self._question(draft, name, route.channel, thread):
                reply_to = question.id
                if question.meta.request is not None:
                    meta = replace(meta, answers=question.meta.request)
            record = Message(
                id=id,
                post=post,
                sender=sender,
                to=name,
                channel=route.channel,
                thread=thread,
                body=draft.body,
                status="delivered",
                created=now,
                priority=draft.priority,
                alone=draft.alone or draft.person or deadline is not None,
                quiet=self._is_quiet(draft, route, name),
                unverified=draft.unverified,
                deadline=deadline,
                reply_to=reply_to,
                chain=chain,
                hops=hops,
                meta=meta,
            )
            if name != OPERATOR:
                record = self._holds.apply(record, reviewed=draft.reviewed)
            records.append(record)
        return records

    def _place(self, draft: Draft, post: str) -> tuple[str, int]:
        """Return a post's chain and hop count. A far room can raise the count, but not lower it."""
        told = self._hop_counter.next_hop(draft.sender, post, draft.place)
        if draft.meta.origin is None or draft.meta.origin.from_near:
            return told
        return max(self._hop_counter.next_hop(draft.sender, post), told, key=lambda place: place[1])

    def _meta_for(self, draft: Draft, route: Route, name: str) -> MessageMeta:
        """Return the draft's meta, with how it was addressed and which chat it goes out to."""
        meta = draft.meta
        if route.broadcast:
            meta = replace(meta, to=route.broadcast)
        if route.only:
            meta = replace(meta, only=route.only)
        if route.channel and name == f"#{route.channel}" and not meta.outbound:
            meta = replace(meta, outbound=self._origins.address(route.channel, draft.sender))
        return meta

    def _question(
        self, draft: Draft, to: str, channel: str | None, thread: str | None
    ) -> Message | None:
        """Return the awaited message that a draft answers, if any.

        No copy, message from the task board, or claimant of a pane's name answers for the sender.
        """
        if draft.meta.copy_of or draft.meta.about_task or has_borrowed_name(draft, self._directory):
            return None
        if draft.reply_to:
            asked = self._awaits.unanswered(draft.sender)
            return next((m for m in asked if m.id == draft.reply_to), None)
        if draft.meta.origin:  # It may have been written before a question got to its room.
            return None
        if draft.meta.final_text_of:  # The next question may be on its way in, and is unread.
            return None
        from_outside = draft.meta.inbound and draft.meta.inbound.person
        answerer = f"#{channel}" if from_outside else draft.sender
        question = self._awaits.question_for(answerer, to, channel, thread)
        # In a channel the answer is the asker's own record, if it is a member.
        members = self._directory.channels.get(channel or "", ())
        return (
            None if question and question.sender != to and question.sender in members else question
        )

    def _is_quiet(self, draft: Draft, route: Route, name: str) -> bool:
        channel = self._settings().channels.get(route.channel or "")
        if channel is None or channel.wake == "all" or route.broadcast or route.only:
            return False
        if not self._is_typed_into(name):
            return False
        named = " ".join(f"@{other.removeprefix('@')}" for other in draft.meta.mentions or ())
        asked = draft.sender in self._awaits.awaiting(name)
        return not asked and not mentions(f"{draft.body} {named}", name)


def has_borrowed_name(message: Message | Draft, directory: Directory) -> bool:
    """Return whether the sender's name, if the room knows it, belongs to someone else."""
    return message.unverified and message.sender not in directory.outside


def _tidy_thread(thread: str) -> str | None:
    """Return a thread's name in a form that fits inside the header line's brackets."""
    return excerpt(re.sub(r"[\[\]]", "", thread), 100) or None
