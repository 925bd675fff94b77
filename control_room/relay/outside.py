"""Queues the messages of a channel that reaches outside the room, and knows where replies go.

What leaves waits in the outbound queue, named `#channel`. What comes in while the channel has no
member waits in the inbound queue. Both are recipients like any other, so their mail is stored,
paused, reviewed and recovered. Their records have `meta.outbound` and `meta.inbound`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from control_room.base.capped import drop_oldest
from control_room.model import Message
from control_room.model.meta import OutboundMeta
from control_room.relay.directory import Directory, inbound_queue_name
from control_room.relay.holds import Holds
from control_room.relay.ids import Ids
from control_room.relay.open_messages import OpenMessages

_MOST_REPLIES = 1000


class OutboundQueue:
    """Wakes the transport's runner, which takes the messages from `OpenMessages` itself."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake

    def wake(self) -> None:
        self._wake()

    def close(self) -> None:
        self._wake = lambda: None


class InboundQueue:
    """Keeps a channel's inbound messages until it has members, then gives each a record."""

    def __init__(
        self,
        channel: str,
        directory: Directory,
        open_messages: OpenMessages,
        ids: Ids,
        holds: Holds,
        wake_member: Callable[[str], None],
    ) -> None:
        self._channel = channel
        self._directory = directory
        self._open_messages = open_messages
        self._ids = ids
        self._holds = holds
        self._wake_member = wake_member

    def wake(self) -> None:
        channel = self._channel
        members = self._directory.members(channel)
        for message in self._open_messages.queued(inbound_queue_name(channel)):
            if not members:
                why = f"#{channel} has no member. Add it to an agent's channels, and reload"
                self._open_messages.explain({message.id: why})
                continue
            ids = [message.id, *(self._ids.take() for _ in members[1:])]
            post = [replace(message, id=id, to=to) for id, to in zip(ids, members, strict=True)]
            self._open_messages.gather([self._holds.apply(record) for record in post])
        for name in members:
            self._wake_member(name)

    def close(self) -> None:
        """Do nothing, since the messages are kept in `OpenMessages`."""


class Origins:
    """Tracks whom each member answers in each channel: the last person that it heard from."""

    def __init__(self) -> None:
        self.known: dict[str, OutboundMeta] = {}
        """By `channel member`. With no member, whoever wrote last."""
        self.on_change: Callable[[], object] = lambda: None
        self._replies: dict[str, str] = {}

    def record_handover(self, name: str, batch: Sequence[Message]) -> None:
        for message in batch:
            inbound = message.meta.inbound
            if inbound and inbound.person:
                self.known[f"{inbound.channel} {name}"] = answering(message)
                self.on_change()

    def address(self, channel: str, sender: str) -> OutboundMeta:
        """Return the chat that a sender's post goes to: its own last one, or the channel's."""
        if own := self.known.get(f"{channel} {sender}"):
            return own
        latest = self.known.get(f"{channel} ")
        return OutboundMeta(meta=latest.meta if latest else {})

    def posted(self, post: Sequence[Message]) -> None:
        """Note who wrote in, or what a post answers. The transport's record is the post's last."""
        last = post[-1]
        if last.meta.inbound:
            self.record_handover("", [last])
        elif self.known and last.channel:
            outbound = last.meta.outbound or self.address(last.channel, last.sender)
            if asked := outbound.answers:
                self._replies[asked] = last.id
                drop_oldest(self._replies, _MOST_REPLIES)

    def reply_to(self, id: str) -> str | None:
        """Return the id of the latest record that answered an inbound one."""
        return self._replies.get(id)


def answering(message: Message) -> OutboundMeta:
    """Return the address that answers a message from outside, in the chat that it came from."""
    return OutboundMeta(answers=message.id, meta=message.meta.chat_details)
