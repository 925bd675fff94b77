"""Builds the parts of the Telegram transport, and starts them in order.

The registry imports this module, and the library with it, in a thread and only for such a channel.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Any

from control_room.transports.interface import Transport, TransportContext
from control_room.transports.records import (
    DownloadArgs,
    EditArgs,
    InboundAttachment,
    Outcome,
    PermissionArgs,
    ReactArgs,
    Refused,
    ReplyArgs,
    Sent,
)
from control_room.transports.telegram.api import MOST_DOWNLOADED, Api
from control_room.transports.telegram.card_sync import CardSync
from control_room.transports.telegram.listener import Listener
from control_room.transports.telegram.notes import Notes
from control_room.transports.telegram.options import read
from control_room.transports.telegram.outbound import Outbound
from control_room.transports.telegram.session import BotSession


class Telegram(Transport):
    kind = "telegram"
    _session: BotSession
    _cards: CardSync
    _outbound: Outbound

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = read(options)
        self._api = Api(self._options)
        self._notes = Notes(self._api)

    async def start(self, context: TransportContext) -> None:
        await context.pairing.open(listed=self._options.allow_from)
        bot = await self._api.open()
        await self._api.updates(None, 0)  # It confirms nothing, and a webhook shows at once.
        session = self._session = BotSession(context, self._options, self._api, self._notes, bot)
        self._cards, self._outbound = CardSync(session), Outbound(session)
        await self._cards.open()
        await self._outbound.open()
        listener = Listener(session, self._cards, self._outbound)
        for work in (self._cards.run(), self._notes.run(), listener.run(), self._follow_people()):
            context.run(work)

    async def stop(self) -> None:
        await self._api.close()

    async def reply(self, args: ReplyArgs) -> Sent:
        return await self._outbound.reply(args)

    async def react(self, args: ReactArgs) -> None:
        await self._outbound.react(args)

    async def edit(self, args: EditArgs) -> None:
        await self._outbound.edit(args)

    async def download(self, args: DownloadArgs) -> Path:
        name, data = await self._api.download(args.file_id)
        return await self._session.context.stage(name, _whole(data))

    async def fetch(self, attachment: InboundAttachment) -> AsyncIterator[bytes]:
        if (attachment.size or 0) > MOST_DOWNLOADED:
            raise Refused("Telegram lets a bot download 20 MB at most.")
        yield (await self._api.download(attachment.path))[1]

    async def send_permission(self, args: PermissionArgs) -> Sent:
        """Do nothing, since `CardSync` reads the room's queue when the `delay` is over."""
        self._cards.wake()
        return Sent(())

    async def permission_settled(self, outcome: Outcome) -> None:
        self._cards.wake()

    async def _follow_people(self) -> None:
        session = self._session
        while True:
            before = session.people()
            hint = "" if before else ": nobody is allowed yet"
            if not before and self._options.pairing:
                hint += ", so write to it for a code"
            session.context.remark(f"@{session.bot.username}{hint}")
            await session.context.pairing.changed.wait()
            for person in set(session.people()) - set(before):
                self._notes.say(person, "You are paired. /help says what you can do here.")
            for person in set(before) - set(session.people()):
                session.context.warn(str(person), None)
            self._cards.wake()


async def _whole(data: bytes) -> AsyncIterator[bytes]:
    yield data
