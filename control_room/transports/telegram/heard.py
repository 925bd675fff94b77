"""Remembers what people's latest messages said, and whom their latest albums were for.

Telegram reports an edit when only a reaction or a live location has changed, and does not say what
the message was before. It also sends each file of an album as a message of its own.
"""

from __future__ import annotations

import time

import msgspec
import telegram

from control_room.base.capped import drop_oldest
from control_room.transports.telegram.inbound import fingerprint
from control_room.transports.telegram.session import BotSession

_MOST_MESSAGES = 1000
_MOST_ALBUMS = 100


class _Stored(msgspec.Struct):
    since: float
    """Every message that was heard and is dated later than this is in `messages`."""
    messages: dict[str, tuple[str, float]] = {}
    """The fingerprint and date of each message, by its chat and id."""
    albums: dict[str, str] = {}
    """The agent that each album was for."""


class Heard:
    def __init__(self, session: BotSession) -> None:
        self._session = session
        self._stored = _Stored(since=time.time())

    async def open(self) -> None:
        if stored := await self._session.load("heard", None):
            self._stored = msgspec.convert(stored, _Stored)

    def is_unchanged(self, message: telegram.Message) -> bool:
        """Return whether a message is known to say what it said before."""
        known = self._stored.messages.get(_key(message))
        return known is not None and known[0] == fingerprint(message)

    def is_forgotten(self, message: telegram.Message) -> bool:
        """Return whether a message may have been heard, but too long ago to know what it said."""
        is_old = message.date.timestamp() <= self._stored.since
        return is_old and _key(message) not in self._stored.messages

    def recipient(self, album: str | None) -> str | None:
        """Return the agent that the earlier files of an album went to, if it was only one."""
        return self._stored.albums.get(album or "")

    async def add(self, *messages: telegram.Message, to: str | None = None) -> None:
        stored = self._stored
        for message in messages:
            stored.messages[_key(message)] = fingerprint(message), message.date.timestamp()
            if to and message.media_group_id:
                stored.albums[message.media_group_id] = to
        for _, date in drop_oldest(stored.messages, _MOST_MESSAGES):
            stored.since = max(stored.since, date)
        drop_oldest(stored.albums, _MOST_ALBUMS)
        await self._session.save("heard", stored)


def _key(message: telegram.Message) -> str:
    return f"{message.chat_id}:{message.message_id}"
