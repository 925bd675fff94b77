"""Polls for updates, and passes each to the part that it is for.

Telegram forgets an update when a later poll confirms it, and that poll is made only once the update
has been acted on. What a crash leaves unconfirmed comes again, and is known by its id.
"""

from __future__ import annotations

import asyncio
import time

import telegram
from msgspec.structs import replace

from control_room.store.connection import STORE_RETRY, StoreError
from control_room.transports.records import InboundMessage, Refused, TryLater
from control_room.transports.telegram import inbound
from control_room.transports.telegram.api import LONG_POLL
from control_room.transports.telegram.board import Board
from control_room.transports.telegram.commands import Commands
from control_room.transports.telegram.deciding import Deciding
from control_room.transports.telegram.line import Line, name_of
from control_room.transports.telegram.outbound import Outbound

_BATCH = 100
"""The most updates that one poll brings, and so the most that can come again."""
_SHORTEST_POLL = 0.1
_REMIND_AFTER = 60.0
"""Answering a stranger's every word would use up the rate that cards need."""
_NO_MEMBER = "This waits, since no agent is in #{}. Add that to an agent's channels, and reload."


class Listener:
    def __init__(self, line: Line, board: Board, outbound: Outbound) -> None:
        self._line = line
        self._board = board
        self._outbound = outbound
        self._deciding = Deciding(line, board)
        self._commands = Commands(line, board)
        self._told: dict[str, float] = {}

    async def run(self) -> None:
        """No offset outlives its poll: after a quiet week, Telegram may go on from a lower id."""
        line, offset = self._line, None
        done: list[int] = await line.recall("updates", [])
        while True:
            began = time.monotonic()
            try:
                updates = await line.api.updates(offset, 0 if offset else LONG_POLL)
            except TryLater as error:
                await asyncio.sleep(error.seconds)
                continue
            for update in updates:
                if update.update_id not in done:
                    await self._take_patiently(update)
                    done = [*done, update.update_id][-_BATCH:]
                    await line.keep("updates", done)
            if not (updates or offset):  # A proxy that cuts polls short must not make us spin.
                await asyncio.sleep(began + _SHORTEST_POLL - time.monotonic())
            offset = updates[-1].update_id + 1 if updates else None

    async def _take_patiently(self, update: telegram.Update) -> None:
        """While the room cannot store it, it stays unconfirmed, and so Telegram keeps it."""
        untold = update.effective_message
        while True:
            try:
                return await self._take(update)
            except StoreError as error:
                user = update.effective_user
                if untold and user and user.id in self._line.people():
                    text = f"Not passed on yet. It will be, once this is mended: {error}"
                    self._line.notes.say(untold.chat_id, text, untold.message_id)
                untold = None
            await asyncio.sleep(STORE_RETRY)

    async def _take(self, update: telegram.Update) -> None:
        line, user = self._line, update.effective_user
        message, key = update.message or update.edited_message, f"{line.bot.id}:{update.update_id}"
        if update.callback_query:
            await self._deciding.pressed(update.callback_query)
        elif user is None or user.is_bot:
            return
        elif user.id not in line.people():
            if update.message and update.message.chat_id == user.id:
                await self._stranger(user)
        elif message:
            await self._message(message, user, f"{key}:{message.message_id}")
        elif change := update.message_reaction:
            author = self._outbound.author(change.chat.id, change.message_id)
            if author and (said := inbound.reaction(change, user)):
                await self._emit(said, f"{key}:{change.message_id}", author)

    async def _stranger(self, user: telegram.User) -> None:
        if not self._line.options.pairing:
            return
        code = await self._line.context.pairing.knock(str(user.id), name_of(user))
        now = time.monotonic()
        self._told = {told: at for told, at in self._told.items() if at > now - _REMIND_AFTER}
        if code and code not in self._told:
            self._told[code] = now
            self._line.notes.say(
                user.id,
                f"Your pairing code is {code}. It lasts an hour. If this bot is yours, "
                f"run this beside your room:\n\ncontrol-room pair accept {code}",
            )

    async def _message(self, message: telegram.Message, user: telegram.User, key: str) -> None:
        text, quoted = (
            inbound.words(message, self._line.bot.username or ""),
            message.reply_to_message,
        )
        self._board.heard_from(message.chat_id)
        await self._outbound.heard_in(message.chat_id, user.id)
        own_words = message.text and not (message.forward_origin or message.edit_date)
        if own_words and (
            await self._commands.written(user, text)
            or await self._deciding.written(message, user, text)
        ):
            return
        author = self._outbound.author(message.chat_id, quoted.message_id) if quoted else None
        if said := inbound.talk(message, user, text, author):
            await self._emit(said, key, author)
        elif message.chat_id == user.id and (message.text or message.effective_attachment):
            self._line.notes.say(user.id, "Not passed on. Send text or a file.", message.message_id)

    async def _emit(self, said: InboundMessage, key: str, author: str | None) -> None:
        """A full queue is not waited for: the approval that would drain it may be behind this."""
        context = self._line.context
        if author and not said.to and author in context.members():
            said = replace(said, to=author)
        chat, message = int(said.meta["chat_id"]), int(said.meta["message_id"])
        try:
            await context.emit(said, key)
        except (Refused, TryLater) as error:
            self._line.notes.say(chat, f"Not passed on. {error}", message)
        else:
            if not context.members():
                self._line.notes.say(chat, _NO_MEMBER.format(context.channel), message)
