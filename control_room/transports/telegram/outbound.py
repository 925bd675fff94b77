"""What agents send to the phone, and where they may send it.

Every piece starts with its sender's name and no other message can be edited, so an agent can
neither fake a card nor rewrite one.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import stat
from pathlib import Path

from control_room.text import clean, excerpt
from control_room.transports.records import (
    EditArgs,
    Meta,
    ReactArgs,
    Refused,
    ReplyArgs,
    Sent,
    TryLater,
)
from control_room.transports.telegram.api import FileKind
from control_room.transports.telegram.line import Line
from control_room.transports.telegram.texts import LONGEST, Page, split, units

_MOST_UPLOADED, _LARGEST_PHOTO = 50_000_000, 10_000_000
_MOST_REMEMBERED = 500
_MOST_PIECES = 8
"""A longer text goes as a file, rather than keep the phone ringing."""
_PHOTOS, _VOICES = (".jpg", ".jpeg", ".png", ".gif", ".webp"), (".ogg", ".oga", ".opus")


class Outbound:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._sent: dict[str, tuple[int, int, str]] = {}
        """The chat, id and sender of each recent piece, so that a new attempt can skip it."""
        self._groups: dict[str, int] = {}
        """Who last wrote to us in each group."""

    async def open(self) -> None:
        self._sent = await self._line.recall("sent", {})
        self._groups = await self._line.recall("groups", {})

    def author(self, chat: int, message: int) -> str | None:
        return next((s[2] for s in self._sent.values() if (s[0], s[1]) == (chat, message)), None)

    async def heard_in(self, chat: int, user: int) -> None:
        if chat != user and self._groups.get(str(chat)) != user:
            self._groups[str(chat)] = user
            await self._line.keep("groups", self._groups)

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
        await self._line.api.react(self._chat(args.meta), _number(args.message_id), args.emoji)

    async def edit(self, args: EditArgs) -> None:
        chat, message = self._chat(args.meta), _number(args.message_id)
        if (sender := self.author(chat, message)) is None:
            raise Refused(f"Message {message} is none of the latest replies, so it stays as it is.")
        if units(text := f"{sender}: {clean(args.text)}") > LONGEST:
            raise Refused(f"An edit must fit in {LONGEST} characters. Send a new message.")
        await self._line.api.edit(chat, message, Page(text))

    async def _reply_in(self, chat: int, args: ReplyArgs) -> list[str]:
        label, ids = f"{args.sender}: ", []
        quote = _number(args.reply_to) if args.reply_to else None
        pieces = await asyncio.to_thread(split, clean(args.text), LONGEST - units(label))
        texts: list[str | bytes] = [*pieces]
        if len(pieces) > _MOST_PIECES:
            texts = [clean(args.text).encode()]
        for n, piece in enumerate([*texts, *map(Path, args.files)]):
            if (key := f"{args.id}:{chat}:{n}") not in self._sent:
                self._sent[key] = chat, await self._send(chat, label, piece, quote), args.sender
                if len(self._sent) > _MOST_REMEMBERED:
                    del self._sent[next(iter(self._sent))]
                await self._line.keep("sent", self._sent)
            ids.append(str(self._sent[key][1]))
            quote = None
        return ids

    async def _send(self, chat: int, label: str, piece: object, quote: int | None) -> int:
        api = self._line.api
        if isinstance(piece, Path):
            return await self._upload(chat, piece, label + excerpt(piece.name, 200), quote)
        if isinstance(piece, bytes):
            caption = f"{label}a long message"
            return await api.send_file(chat, "message.txt", piece, caption, quote=quote)
        return await api.send(chat, Page(f"{label}{piece}"), quote)

    async def _upload(self, chat: int, path: Path, caption: str, quote: int | None) -> int:
        api, data = self._line.api, await asyncio.to_thread(_read, path)
        kind: FileKind | None = "voice" if path.suffix.lower() in _VOICES else None
        if path.suffix.lower() in _PHOTOS and len(data) <= _LARGEST_PHOTO:
            kind = "photo"
        if kind:
            with contextlib.suppress(Refused):  # Such as a screenshot that is too tall for a photo.
                return await api.send_file(chat, path.name, data, caption, kind, quote)
        return await api.send_file(chat, path.name, data, caption, "document", quote)

    def _chats(self, meta: Meta) -> list[int]:
        people = self._line.people()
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


def _read(path: Path) -> bytes:
    """The room checked the path when it took the message, which can be long ago."""
    try:
        if path.resolve() != path:
            raise Refused(f"{path} has become a link. Send the file itself.")
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
            found = os.fstat(file.fileno())
            if not stat.S_ISREG(found.st_mode) or not 0 < found.st_size <= _MOST_UPLOADED:
                raise Refused(f"Telegram takes files of 1 byte to 50 MB, which {path} is not.")
            return file.read(_MOST_UPLOADED)
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}.") from None
