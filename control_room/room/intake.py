"""Does what agents ask for in their outbox files."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from control_room.relay.format import Command

if TYPE_CHECKING:
    from control_room.room.room import Room


class Intake:
    def __init__(self, room: Room) -> None:
        self._room = room

    async def carry_out(self, sender: str, command: Command, source: str) -> None:
        await self._room.relay.accept(
            sender, command.to, command.body, thread=command.thread, source=source
        )

    async def refuse(self, sender: str, file: Path, problem: str, source: str) -> None:
        path = os.fsencode(file).decode(errors="replace")
        text = f"Your outbox file {path} was not sent, and is still there: {problem}"
        await self._room.relay.tell(sender, text, source=source)
