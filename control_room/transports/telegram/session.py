"""Holds what the parts of a running Telegram channel share: the bot, the room and its people."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from typing import Any

import telegram

from control_room.store.connection import StoreError
from control_room.transports.interface import TransportContext
from control_room.transports.telegram.api import Api
from control_room.transports.telegram.notes import Notes
from control_room.transports.telegram.options import Options


@dataclass(frozen=True)
class BotSession:
    context: TransportContext
    options: Options
    api: Api
    notes: Notes
    bot: telegram.User

    def people(self) -> list[int]:
        """Return who may talk and decide. A person's id is also that of their chat with the bot."""
        paired = [person.id for person in self.context.pairing.paired]
        return [int(id) for id in dict.fromkeys([*self.options.allow_from, *paired])]

    async def load(self, key: str, default: Any) -> Any:
        """Return a value stored for this bot. Another bot numbers its messages and updates anew."""
        return await self.context.state.get(f"{self.bot.id}:{key}", default)

    async def save(self, key: str, value: object) -> None:
        """Store a value for this bot. If the disk fails, the value is stored later."""
        with contextlib.suppress(StoreError):
            await self.context.state.set(f"{self.bot.id}:{key}", value)


def name_of(user: telegram.User) -> str:
    return user.username or user.first_name


def signature(user: telegram.User) -> str:
    """Return a user's name for the audit log. Anyone can take a name, so the id comes first."""
    return f"user {user.id}: {name_of(user)}"
