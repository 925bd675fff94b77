"""Sends agents' messages to the phone, and checks where they may go.

Every piece starts with its sender's name and no other message can be edited, so an agent can
neither fake a card nor rewrite one.
"""

from __future__ import annotations

import asyncio
import contextlib
from pathlib import Path

from control_room.base.capped import drop_oldest
from control_room.base.text import clean, excerpt
from control_room.transports.attachments import read_outgoing
from control_room.transports.records import (
    EditArgs,
    Meta,
    ReactArgs,
    Refused,
    ReplyArgs,
    Sent,
    TryLater,
)
from control_room.transports.telegram.api import FileKind, Place
from control_room.transports.telegram.session import BotSession
from control_room.transports.telegram.texts import LONGEST, Page, split, units

_MOST_UPLOADED, _LARGEST_PHOTO = 50_000_000, 10_000_000
_MOST_REMEMBERED = 500
_MOST_PIECES = 8
"""A longer text goes as a file, rather than keep the phone ringing."""
_PHOTOS, _VOICES = (".jpg", ".jpeg", ".png", ".gif", ".webp"), (".ogg", ".oga", ".opus")


class Outbound:
    def __init__(self, session: BotSession) -> None:
        self._session = session
        self._sent: dict[str, tuple[int, int, str]] = {}
        """The chat, id and sender of each recent piece, so that a new attempt can skip it."""
        self._groups: dict[str, int] = {}
        """Who last wrote to us in each group."""
        self._topics: dict[str, int] = {}
        """The forum topic of each recent piece that is in one, by its chat and id."""

    async def open(self) -> None:
        self._sent = await self._session.load("sent", {})
        self._groups = await self._session.load("groups", {})
        self._topics = await self._session.load("topics", {})

    def author(self, chat: int, message: int) -> str | None:
        return next((s[2] for s in self._sent.values() if (s[0], s[1]) == (chat, message)), None)

    def topic(self, chat: int, message: int) -> int | None:
        """Return the forum topic of a recent piece, which a reaction to it does not name."""
        return self._topics.get(f"{chat}:{message}")

    async def heard_in(self, chat: int, user: int) -> None:
        if chat != user and self._groups.get(str(chat)) != user:
            self._groups[str(chat)] = user
            await self._session.save("groups", self._groups)

    async def reply(self, args: ReplyArgs) -> Sent:
        chats = self._chats(args.meta)
        if not chats:
            raise TryLater("Nobody is paired yet. Write to the bot for a code.", 1.0)
        sent, refusal = [], None
        for chat in chats:
            try:
                sent += await self._reply_in(chat, args)
            except Refused as error:
                refusal = error
        if refusal and not sent:
            raise refusal
        return Sent(tuple(sent))

    async def react(self, args: ReactArgs) -> None:
        await self._session.api.react(self._chat(args.meta), _number(args.message_id), args.emoji)

    async def edit(self, args: EditArgs) -> None:
        chat, message = (
            self._session.api.current_id(self._chat(args.meta)),
            _number(args.message_id),
        )
        if (sender := self.author(chat, message)) is None:
            raise Refused(f"Message {message} is none of the latest replies, so it stays as it is.")
        if units(text := f"{sender}: {clean(args.text)}") > LONGEST:
            raise Refused(f"An edit must fit in {LONGEST} characters. Send a new message.")
        await self._session.api.edit(chat, message, Page(text))

    async def _reply_in(self, chat: int, args: ReplyArgs) -> list[str]:
        label, ids = f"{args.sender}: ", []
        quote = _number(args.reply_to) if args.reply_to else None
        topic = args.meta.get("message_thread_id")
        place = Place(chat, quote, _number(topic) if topic else None)
        pieces = await asyncio.to_thread(split, clean(args.text), LONGEST - units(label))
        texts: list[str | bytes] = [*pieces]
        if len(pieces) > _MOST_PIECES:
            texts = [clean(args.text).encode()]
        for n, piece in enumerate([*texts, *map(Path, args.files)]):
            if (key := f"{args.id}:{chat}:{n}") not in self._sent:
                await self._remember(key, place, await self._send(place, label, piece), args.sender)
            ids.append(str(self._sent[key][1]))
            place = place._replace(quote=None)
        return ids

    async def _remember(self, key: str, place: Place, message: int, sender: str) -> None:
        chat = self._session.api.current_id(place.chat)
        self._sent[key] = chat, message, sender
        for old_chat, old_message, _ in drop_oldest(self._sent, _MOST_REMEMBERED):
            self._topics.pop(f"{old_chat}:{old_message}", None)
        await self._session.save("sent", self._sent)
        if place.topic:
            self._topics[f"{chat}:{message}"] = place.topic
            await self._session.save("topics", self._topics)
        if chat != place.chat:
            await self.heard_in(chat, self._groups[str(place.chat)])

    async def _send(self, place: Place, label: str, piece: object) -> int:
        api = self._session.api
        if isinstance(piece, Path):
            return await self._upload(place, piece, label + excerpt(piece.name, 200))
        if isinstance(piece, bytes):
            caption = f"{label}a long message"
            return await api.send_file(place, "message.txt", piece, caption)
        return await api.send(place, Page(f"{label}{piece}"))

    async def _upload(self, place: Place, path: Path, caption: str) -> int:
        api, data = self._session.api, await asyncio.to_thread(read_outgoing, path, _MOST_UPLOADED)
        if not data:
            raise Refused(f"{path} is empty, and Telegram takes no empty file.")
        kind: FileKind | None = "voice" if path.suffix.lower() in _VOICES else None
        if path.suffix.lower() in _PHOTOS and len(data) <= _LARGEST_PHOTO:
            kind = "photo"
        if kind:
            with contextlib.suppress(Refused):  # Such as a screenshot that is too tall for a photo.
                return await api.send_file(place, path.name, data, caption, kind)
        return await api.send_file(place, path.name, data, caption)

    def _chats(self, meta: Meta) -> list[int]:
        people = self._session.people()
        if not meta.get("chat_id"):
            return people
        chat = _number(meta["chat_id"])
        if self._groups.get(str(chat), chat) not in people:
            raise Refused(
                f"Chat {chat} is not that of anyone who is allowed here. Pair them first."
            )
        return [chat]

    def _chat(self, meta: Meta) -> int:
        if len(chats := self._chats(meta)) != 1:
            raise Refused("Give the chat_id that the message is in.")
        return chats[0]


def _number(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise Refused(f"{excerpt(text)!r} is no Telegram id. Those are numbers.") from None
