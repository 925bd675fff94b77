"""Writes the room's own messages, such as the notice that a message was not delivered. No I/O."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from control_room.base.text import clean, excerpt
from control_room.model import OPERATOR, SYSTEM, Message
from control_room.model.meta import MessageMeta, OutboundMeta
from control_room.relay.directory import Directory, Route
from control_room.relay.draft import Draft
from control_room.relay.records import RecordBuilder, has_borrowed_name


class NoticeBuilder:
    """Builds messages from `system`. `reaches` says whether a name can be given messages."""

    def __init__(
        self, records: RecordBuilder, directory: Directory, reaches: Callable[[str], bool]
    ) -> None:
        self._records = records
        self._directory = directory
        self._reaches = reaches

    def draft(self, name: str, text: str) -> Draft:
        """Return a note for `name`, or for the operator if `name` cannot be given messages."""
        if not self._reaches(name):
            text = f"For {name}, which cannot be given messages: {text}"
            name = OPERATOR
        return Draft(SYSTEM, name, clean(text), reviewed=True)

    def for_failures(self, records: Sequence[Message]) -> list[Message]:
        """Return a notice to the sender of each record that failed or was dropped."""
        notices = []
        for message in records:
            if message.status not in ("failed", "dropped") or message.sender == SYSTEM:
                continue
            if not (message.meta.copy_of or message.meta.no_notice):
                notices += self._for_failure(message)
        return notices

    def _for_failure(self, message: Message) -> list[Message]:
        why = f"It was {message.reason}" if message.status == "dropped" else message.reason or ""
        text = (
            f'Your message {message.id} to {message.to} ("{excerpt(message.body, 40)}") '
            f"was not delivered. {why.removesuffix('.')}."
        )
        sender = message.sender
        if inbound := message.meta.inbound:
            meta = MessageMeta(outbound=OutboundMeta(meta=inbound.meta))
            draft = Draft(SYSTEM, sender, text, meta=meta)
            return self._records.records(draft, self._directory.outbound_route(inbound.channel))
        if has_borrowed_name(message, self._directory):
            sender = f"{sender} (unverified)"
        meta = MessageMeta(data={"_undelivered": message.id})
        draft = replace(self.draft(sender, text), meta=meta)
        return self._records.records(draft, Route((draft.to,)))
