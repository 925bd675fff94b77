"""Calls the Bot API, and turns its errors into the room's."""

from __future__ import annotations

import asyncio
import contextlib
import math
import time
import warnings
from collections.abc import Awaitable, Callable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from typing import Any, Literal, NamedTuple

import telegram
from telegram import error as errors
from telegram.request import HTTPXRequest
from telegram.warnings import PTBDeprecationWarning

from control_room.transports.records import ChannelConfigError, Refused, TransportError, TryLater
from control_room.transports.telegram.options import Options
from control_room.transports.telegram.texts import (
    LONGEST_TOAST,
    Keyboard,
    Page,
    shortened,
    units,
)

MOST_DOWNLOADED = 20_000_000
LONG_POLL = 30
_UPDATES = ("message", "edited_message", "callback_query", "message_reaction")
FileKind = Literal["photo", "voice", "document"]


class Place(NamedTuple):
    """Where a message goes: a chat, and in it perhaps a message to quote and a forum topic."""

    chat: int
    quote: int | None = None
    topic: int | None = None


class Api:
    """Calls the Bot API.

    It outlasts a restart of the transport, so that a `retry_after` does too.
    """

    def __init__(self, options: Options) -> None:
        self._options = options
        self._connections: list[HTTPXRequest] = []
        self._bot: telegram.Bot
        self._quiet_until: dict[str, float] = {}
        self._supergroups: dict[int, int] = {}

    async def open(self) -> telegram.User:
        await asyncio.to_thread(self._build)  # It reads the system's certificates.
        with self._calling("getMe"):
            return await self._bot.get_me()

    async def close(self) -> None:
        while self._connections:
            await self._connections.pop().shutdown()

    def _build(self) -> None:
        origin = self._options.api_url.rstrip("/")
        both = HTTPXRequest(read_timeout=20, write_timeout=20, media_write_timeout=100)
        self._connections.append(both)
        self._bot = telegram.Bot(
            self._options.token,
            f"{origin}/bot",
            f"{origin}/file/bot",
            request=both,
            get_updates_request=both,
        )

    async def updates(self, offset: int | None, wait: int) -> Sequence[telegram.Update]:
        with self._calling("getUpdates"):
            return await self._bot.get_updates(offset, timeout=wait, allowed_updates=_UPDATES)

    def current_id(self, chat: int) -> int:
        """Return a chat's id, which is another if a send has found it upgraded to a supergroup."""
        return self._supergroups.get(chat, chat)

    async def send(self, place: Place, page: Page) -> int:
        return await self._post(place, partial(self._bot.send_message, **_of(page)))

    async def send_file(
        self, place: Place, name: str, data: bytes, caption: str, kind: FileKind = "document"
    ) -> int:
        send = getattr(self._bot, f"send_{kind}")
        return await self._post(
            place, partial(send, filename=name, caption=caption, **{kind: data})
        )

    async def _post(self, place: Place, send: Callable[..., Awaitable[telegram.Message]]) -> int:
        """Send a message and return its id. It follows an upgraded group, and outlives a topic."""
        with self._calling():
            try:
                sent = await send(
                    place.chat, reply_parameters=_quote(place.quote), message_thread_id=place.topic
                )
            except errors.ChatMigrated as error:
                self._supergroups[place.chat] = error.new_chat_id
                # A supergroup numbers its messages anew, so the quote would be of another one.
                sent = await send(error.new_chat_id)
            except errors.BadRequest as error:
                if "thread not found" not in error.message.lower():
                    raise
                sent = await send(place.chat)
        return sent.message_id

    async def edit(self, chat: int, message: int, page: Page) -> None:
        with self._calling():
            await self._bot.edit_message_text(chat_id=chat, message_id=message, **_of(page))

    async def remove_buttons(self, chat: int, message: int) -> None:
        with self._calling():
            await self._bot.edit_message_reply_markup(chat, message)

    async def react(self, chat: int, message: int, emoji: str) -> None:
        # Telegram lists its reactions without the selector that keyboards add to some.
        reaction = telegram.ReactionTypeEmoji(emoji.replace("\ufe0f", ""))
        with self._calling():
            await self._bot.set_message_reaction(chat, message, [reaction])

    async def toast(self, query: str, text: str, *, alert: bool = False) -> None:
        """Answer a button's press with a short notice.

        It is tried once, since a late one is useless.
        """
        with contextlib.suppress(TransportError), self._calling("answerCallbackQuery"):
            await self._bot.answer_callback_query(query, shortened(text, LONGEST_TOAST), alert)

    async def download(self, file_id: str) -> tuple[str, bytes]:
        with self._calling("getFile"):
            file = await self._bot.get_file(file_id)
            # The library would read a path that is no URL from this machine's disk.
            if not (file.file_path or "").startswith(("http://", "https://")):
                raise Refused("The server gave no link to the file. Run it without --local.")
            data = await self._connections[0].retrieve(file.file_path or "", read_timeout=60)
        return (file.file_path or "").rpartition("/")[2], data

    @contextlib.contextmanager
    def _calling(self, lane: str = "writing") -> Iterator[None]:
        """Guard one call. All writes share one limit, since Telegram does not say which was hit."""
        if (left := self._quiet_until.get(lane, 0) - time.monotonic()) > 0:
            raise _busy(left)
        try:
            yield
        except errors.RetryAfter as error:
            with warnings.catch_warnings(action="ignore", category=PTBDeprecationWarning):
                wait = error.retry_after
            left = wait.total_seconds() if isinstance(wait, timedelta) else wait
            self._quiet_until[lane] = time.monotonic() + left
            raise _busy(left) from None
        except errors.TelegramError as error:
            if "message is not modified" not in error.message.lower():
                raise _explained(error) from None


def _of(page: Page) -> dict[str, Any]:
    """Return a page's fields, with no markup or preview: Telegram would visit a command's URL."""
    start = units(page.head) + 2 * bool(page.head)
    exact = telegram.MessageEntity("pre", start, units(page.exact))
    return {
        "text": page.text,
        "entities": [exact] if page.exact else None,
        "reply_markup": _markup(page.buttons),
        "link_preview_options": telegram.LinkPreviewOptions(is_disabled=True),
    }


def _markup(buttons: Keyboard) -> telegram.InlineKeyboardMarkup | None:
    rows = [
        [telegram.InlineKeyboardButton(label, callback_data=data) for label, data in row]
        for row in buttons
    ]
    return telegram.InlineKeyboardMarkup(rows) if rows else None


def _quote(message: int | None) -> telegram.ReplyParameters | None:
    return telegram.ReplyParameters(message, allow_sending_without_reply=True) if message else None


def _busy(seconds: float) -> TryLater:
    return TryLater(f"Telegram asked for a pause of {math.ceil(seconds)} s.", seconds)


def _explained(error: errors.TelegramError) -> TransportError:
    said = error.message.rstrip(".")
    if isinstance(error, errors.InvalidToken):
        return ChannelConfigError(
            "Telegram does not know this token. Check it with @BotFather, and check api_url."
        )
    if isinstance(error, errors.Conflict) and "webhook" in said.lower():
        return ChannelConfigError(
            "This bot has a webhook, so it cannot be polled. Remove that with the Bot API's "
            "deleteWebhook, or make another bot."
        )
    if isinstance(error, errors.Conflict):
        return ChannelConfigError(
            "Another program polls this bot (409 Conflict), and takes some of its messages. "
            "Stop it, or give each room and channel a bot of its own."
        )
    if isinstance(error, errors.Forbidden):
        return Refused(f"Telegram refused: {said}. Open the bot's chat and press Start.")
    if isinstance(error, errors.BadRequest | errors.ChatMigrated) or "too large" in said.lower():
        return Refused(f"Telegram refused: {said}.")
    return TransportError(f"Cannot reach Telegram ({said}). Check the network and api_url.")
