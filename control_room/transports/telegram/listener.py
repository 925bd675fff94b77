"""Polls for updates, and passes each to the part that it is for.

Telegram forgets an update when a later poll confirms it, and that poll is made only once the update
has been acted on. What a crash leaves unconfirmed comes again, and is known by its id.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterable, Sequence

import telegram

from control_room.store.connection import STORE_RETRY, StoreError
from control_room.transports.records import TryLater
from control_room.transports.telegram import inbound
from control_room.transports.telegram.api import LONG_POLL
from control_room.transports.telegram.card_sync import CardSync
from control_room.transports.telegram.commands import Commands
from control_room.transports.telegram.deciding import Deciding
from control_room.transports.telegram.heard import Heard
from control_room.transports.telegram.outbound import Outbound
from control_room.transports.telegram.session import BotSession, name_of
from control_room.transports.telegram.talking import Talking

_BATCH = 100
"""The most updates that one poll brings, and so the most that can come again."""
_SHORTEST_POLL = 0.1
_REMIND_AFTER = 60.0
"""Answering a stranger's every word would use up the rate that cards need."""
_ALBUM_WAIT = 1.0
"""How long the next file of an album is waited for."""


class Listener:
    def __init__(self, session: BotSession, card_sync: CardSync, outbound: Outbound) -> None:
        self._session = session
        self._cards = card_sync
        self._outbound = outbound
        self._deciding = Deciding(session, card_sync)
        self._commands = Commands(session, card_sync)
        self._heard = Heard(session)
        self._talking = Talking(session, outbound, self._heard)
        self._told: dict[str, float] = {}

    async def run(self) -> None:
        """Poll for updates until cancelled.

        No offset outlives its poll: after a quiet week, Telegram may go on from a lower id.
        """
        session, offset = self._session, None
        done: list[int] = await session.load("updates", [])
        await self._heard.open()
        while True:
            began = time.monotonic()
            try:
                updates = await self._poll(offset)
            except TryLater as error:
                await asyncio.sleep(error.seconds)
                continue
            for group in _grouped(update for update in updates if update.update_id not in done):
                await self._take_until_stored(group)
                done = [*done, *(update.update_id for update in group)][-_BATCH:]
                await session.save("updates", done)
            if not (updates or offset):  # A proxy that cuts polls short must not make us spin.
                await asyncio.sleep(began + _SHORTEST_POLL - time.monotonic())
            offset = updates[-1].update_id + 1 if updates else None

    async def _poll(self, offset: int | None) -> Sequence[telegram.Update]:
        """Return the next updates. If they end in an album, ask again until no more of it comes."""
        updates = await self._session.api.updates(offset, 0 if offset else LONG_POLL)
        count = 0
        while len(updates) > count and _album_of(updates[-1]):
            count = len(updates)
            await asyncio.sleep(_ALBUM_WAIT)
            updates = await self._session.api.updates(offset, 0)
        return updates

    async def _take_until_stored(self, group: Sequence[telegram.Update]) -> None:
        """Act on updates, retrying until they are stored. Telegram keeps them meanwhile."""
        untold, user = group[0].effective_message, group[0].effective_user
        while True:
            try:
                return await self._take(group)
            except StoreError as error:
                if untold and user and user.id in self._session.people():
                    text = f"Not passed on yet. It will be, once this is mended: {error}"
                    self._session.notes.answer(inbound.place_of(untold), text)
                untold = None
            await asyncio.sleep(STORE_RETRY)

    async def _take(self, group: Sequence[telegram.Update]) -> None:
        """Act on one update, or on those of one album."""
        update = group[0]
        session, user = self._session, update.effective_user
        message = update.message or update.edited_message
        if update.callback_query:
            await self._deciding.pressed(update.callback_query)
        elif user is None or user.is_bot:
            return
        elif user.id not in session.people():
            if update.message and update.message.chat_id == user.id:
                await self._stranger(user)
        elif message:
            self._cards.heard_from(message.chat_id)
            await self._outbound.heard_in(message.chat_id, user.id)
            if update.edited_message:
                await self._talking.edited(message, user, self._key(update, message.message_id))
            elif await self._was_order(message, user):
                await self._heard.add(message)
            else:
                parts = {self._key(u, u.message.message_id): u.message for u in group if u.message}
                await self._talking.wrote(parts, user)
        elif change := update.message_reaction:
            await self._talking.reacted(change, user, self._key(update, change.message_id))

    async def _stranger(self, user: telegram.User) -> None:
        if not self._session.options.pairing:
            return
        code = await self._session.context.pairing.code_for(str(user.id), name_of(user))
        now = time.monotonic()
        self._told = {told: at for told, at in self._told.items() if at > now - _REMIND_AFTER}
        if code and code not in self._told:
            self._told[code] = now
            self._session.notes.say(
                user.id,
                f"Your pairing code is {code}. It lasts an hour. If this bot is yours, "
                f"run this beside your room:\n\ncontrol-room pair accept {code}",
            )

    async def _was_order(self, message: telegram.Message, user: telegram.User) -> bool:
        """Carry out a command or a decision, and return whether the message was one."""
        if not message.text or message.forward_origin or message.edit_date:
            return False
        text = inbound.words(message, self._session.bot.username or "")
        if await self._commands.written(user, text):
            return True
        return await self._deciding.written(message, user, text)

    def _key(self, update: telegram.Update, message: int) -> str:
        return f"{self._session.bot.id}:{update.update_id}:{message}"


def _album_of(update: telegram.Update) -> str | None:
    return update.message.media_group_id if update.message else None


def _grouped(updates: Iterable[telegram.Update]) -> list[list[telegram.Update]]:
    """Return each update in a list of its own, but those of one album together."""
    groups: dict[str | int, list[telegram.Update]] = {}
    for update in updates:
        groups.setdefault(_album_of(update) or update.update_id, []).append(update)
    return list(groups.values())
