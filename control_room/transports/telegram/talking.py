"""Passes on to the channel what an allowed person says: messages, albums, edits and reactions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

import telegram
from msgspec.structs import replace

from control_room.transports.records import InboundMessage, Refused, TryLater
from control_room.transports.telegram import inbound
from control_room.transports.telegram.api import Place
from control_room.transports.telegram.heard import Heard
from control_room.transports.telegram.outbound import Outbound
from control_room.transports.telegram.session import BotSession

_NO_MEMBER = "This waits, since no agent is in #{}. Add that to an agent's channels, and reload."
_TOO_OLD = "If you edited this, send it anew. It is too old to tell, so it was not passed on again."


class Talking:
    def __init__(self, session: BotSession, outbound: Outbound, heard: Heard) -> None:
        self._session = session
        self._outbound = outbound
        self._heard = heard

    async def wrote(self, messages: Mapping[str, telegram.Message], user: telegram.User) -> None:
        """Pass on one message, or the parts of one album, each given by its key.

        A part that names no agent goes to the one that the album names.
        """
        first = next(iter(messages.values()))
        place = inbound.place_of(first)
        parts: dict[str, InboundMessage] = {}
        for key, message in messages.items():
            if said := self._read(message, user):
                parts[key] = said
            elif message.chat_id == user.id and (message.text or message.effective_attachment):
                self._session.notes.answer(place, "Not passed on. Send text or a file.")
        named = (said.to for said in parts.values() if said.to)
        usual = next(named, self._heard.recipient(first.media_group_id))
        by_recipient: defaultdict[str | None, dict[str, InboundMessage]] = defaultdict(dict)
        for key, said in parts.items():
            by_recipient[said.to or usual][key] = replace(said, to=said.to or usual)
        for group in by_recipient.values():
            await self._emit_joined(group, place)
        await self._heard.add(*messages.values(), to=usual)

    async def edited(self, message: telegram.Message, user: telegram.User, key: str) -> None:
        """Pass on an edit, unless it leaves the words and the file as they were."""
        if self._heard.is_forgotten(message):
            if self._read(message, user):
                self._session.notes.answer(inbound.place_of(message), _TOO_OLD)
            await self._heard.add(message)
        elif not self._heard.is_unchanged(message):
            await self.wrote({key: message}, user)

    async def reacted(
        self, change: telegram.MessageReactionUpdated, user: telegram.User, key: str
    ) -> None:
        chat, message = change.chat.id, change.message_id
        author, topic = self._outbound.author(chat, message), self._outbound.topic(chat, message)
        said = inbound.reaction(change, user, topic)
        if author and said:
            await self._emit(self._addressed(said, author), key, Place(chat, message, topic))

    def _read(self, message: telegram.Message, user: telegram.User) -> InboundMessage | None:
        text, quoted = (
            inbound.words(message, self._session.bot.username or ""),
            inbound.quoted_by(message),
        )
        author = self._outbound.author(message.chat_id, quoted.message_id) if quoted else None
        said = inbound.talk(message, user, text, author)
        return self._addressed(said, author) if said else None

    def _addressed(self, said: InboundMessage, author: str | None) -> InboundMessage:
        """Return an answer as addressed to the member that it answers, unless it names another."""
        if not said.to and author in self._session.context.members():
            return replace(said, to=author)
        return said

    async def _emit_joined(self, parts: Mapping[str, InboundMessage], place: Place) -> None:
        """Emit parts as one message, under the key of the last.

        After a crash an album can come again with more parts, and then only those are new.
        """
        new: list[InboundMessage] = []
        for key, part in parts.items():
            new.append(part)
            if await self._session.context.has_taken(key):
                new.clear()
        if new:
            await self._emit(inbound.joined(new), list(parts)[-1], place)

    async def _emit(self, said: InboundMessage, key: str, place: Place) -> None:
        """Give a message to the channel, without waiting for a full queue.

        The approval that would drain the queue may be behind this message.
        """
        context, notes = self._session.context, self._session.notes
        try:
            await context.emit(said, key)
        except (Refused, TryLater) as error:
            notes.answer(place, f"Not passed on. {error}")
        else:
            if not context.members():
                notes.answer(place, _NO_MEMBER.format(context.channel))
