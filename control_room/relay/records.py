"""Makes the records of a post, one a recipient, and the notices of those that fail. No I/O."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from control_room.base.durations import seconds
from control_room.base.text import clean, excerpt
from control_room.model import OPERATOR, SYSTEM, Message
from control_room.model.meta import MessageMeta, OutboundMeta
from control_room.relay.directory import Route
from control_room.relay.draft import Draft
from control_room.relay.holds import mentions

if TYPE_CHECKING:
    from control_room.relay.relay import Relay


class RecordBuilder:
    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        self._directory = relay.directory

    def route(self, draft: Draft) -> Route:
        if draft.to.startswith("#") and (channel := draft.to[1:]) in self._directory.channels:
            if draft.meta.outbound:
                return self._directory.way_out(channel)
            if draft.meta.inbound and draft.meta.inbound.channel == channel:
                return self._directory.way_in(channel, draft.only)
        return self._directory.route(draft.sender, draft.to, draft.topic)

    def from_system(self, name: str, text: str) -> Draft:
        if not self._relay.reaches(name):
            name, text = OPERATOR, f"For {name}, which cannot be given messages: {text}"
        return Draft(SYSTEM, name, clean(text), reviewed=True)

    def notices(self, records: Sequence[Message]) -> list[Message]:
        """A note to the sender of each record that will not arrive."""
        notices = []
        for m in records:
            if m.status not in ("failed", "dropped") or m.sender == SYSTEM:
                continue
            if m.meta.copy_of or m.meta.no_notice:
                continue
            why = f"It was {m.reason}" if m.status == "dropped" else m.reason or ""
            text = (
                f'Your message {m.id} to {m.to} ("{excerpt(m.body, 40)}") was not delivered. '
                f"{why.removesuffix('.')}."
            )
            if inbound := m.meta.inbound:
                meta = MessageMeta(outbound=OutboundMeta(meta=inbound.meta))
                draft = Draft(SYSTEM, m.sender, text, meta=meta)
                notices += self.records(draft, self._directory.way_out(inbound.channel))
                continue
            who = f"{m.sender} (unverified)" if self._is_stranger(m) else m.sender
            draft = self.from_system(who, text)
            draft = replace(draft, meta=MessageMeta(data={"_undelivered": m.id}))
            notices += self.records(draft, Route((draft.to,)))
        return notices

    def _is_stranger(self, message: Message | Draft) -> bool:
        """Whether the sender's name, if the room knows it, belongs to someone else."""
        return message.unverified and message.sender not in self._directory.outside

    def records(self, draft: Draft, route: Route) -> list[Message]:
        ids = [self._relay.ids.take() for _ in route.recipients]
        sender, post, now = draft.sender, f"p{ids[0]}", time.time()
        thread = _tidy_thread(draft.thread) if draft.thread else None
        human = draft.person or sender == OPERATOR
        deadline = None
        if draft.wait is not None:
            deadline = now + (draft.wait or seconds(self._relay.settings.relay.await_timeout))
        outside, records = self._directory.outside, []
        for id, name in zip(ids, route.recipients, strict=True):
            if human:
                self._relay.chains.human_input(name)
            # Programs outside may talk to each other for as long as they like: no pane pays.
            counts = not human and sender != SYSTEM and not (sender in outside and name in outside)
            chain, hops = self._relay.chains.next_hop(sender, post) if counts else (None, 0)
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
                record = self._relay.holds.apply(record, reviewed=draft.reviewed)
            records.append(record)
        return records

    def _meta_for(self, draft: Draft, route: Route, name: str) -> MessageMeta:
        """Return the draft's meta, with how it was addressed and which chat it goes out to."""
        meta = draft.meta
        if route.broadcast:
            meta = replace(meta, to=route.broadcast)
        if route.only:
            meta = replace(meta, only=route.only)
        if route.channel and name == f"#{route.channel}" and not meta.outbound:
            meta = replace(meta, outbound=self._relay.origins.address(route.channel, draft.sender))
        return meta

    def _question(
        self, draft: Draft, to: str, channel: str | None, thread: str | None
    ) -> Message | None:
        """Neither a copy, nor someone who only claims a pane's name, answers for the sender."""
        if draft.meta.copy_of or self._is_stranger(draft):
            return None
        if draft.reply_to:
            asked = self._relay.awaits.unanswered(draft.sender)
            return next((m for m in asked if m.id == draft.reply_to), None)
        from_outside = draft.meta.inbound and draft.meta.inbound.person
        answerer = f"#{channel}" if from_outside else draft.sender
        question = self._relay.awaits.question_for(answerer, to, channel, thread)
        # In a channel the answer is the asker's own record, if it is a member.
        members = self._directory.channels.get(channel or "", ())
        return (
            None if question and question.sender != to and question.sender in members else question
        )

    def _is_quiet(self, draft: Draft, route: Route, name: str) -> bool:
        channel = self._relay.settings.channels.get(route.channel or "")
        if channel is None or channel.wake == "all" or route.broadcast or route.only:
            return False
        if not self._relay.is_typed_into(name):
            return False
        named = " ".join(f"@{other.removeprefix('@')}" for other in draft.meta.mentions or ())
        asked = draft.sender in self._relay.awaits.awaiting(name)
        return not asked and not mentions(f"{draft.body} {named}", name)


def _tidy_thread(thread: str) -> str | None:
    """A thread's name goes inside brackets on the header line."""
    return excerpt(re.sub(r"[\[\]]", "", thread), 100) or None
