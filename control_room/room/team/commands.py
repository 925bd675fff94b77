"""Does what agents ask for, in their outbox files or inline."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from control_room.model import SYSTEM
from control_room.model.events import ContinuityCommand, Event, RelayCommand, StaleOutboxFile
from control_room.relay import continuity
from control_room.relay.commands import Command, Continuity, Release, Send, Spawn
from control_room.relay.directory import Undeliverable
from control_room.relay.draft import Draft
from control_room.relay.outbox import printable
from control_room.relay.queues import QueueFull

if TYPE_CHECKING:
    from control_room.compose import Room


class AgentCommands:
    def __init__(self, room: Room) -> None:
        self._room = room
        self._told_full: set[str] = set()

    async def carry_out(
        self, sender: str, command: Command, source: str, raw: str, *, can_wait: bool
    ) -> bool:
        match command:
            case Send():
                if not await self._send(sender, command, source, can_wait):
                    return False
            case Continuity():
                await self._continuity(sender, command, source)
            case _:
                await self._room.delegation.begin(sender, command, source)
        self._room.events.emit(_event(sender, command, raw))
        return True

    async def refuse(self, sender: str, file: Path, problem: str, source: str) -> None:
        text = f"Your outbox file {printable(file)} was not sent, and is still there: {problem}"
        await self._room.relay.tell(sender, text, source=source)

    def doubt(self, sender: str, name: str, doubt: str) -> None:
        self._room.relay.note(sender, f"Your outbox file {printable(name)} was sent. {doubt}")

    def stale(self, sender: str, file: Path, age: int) -> None:
        self._room.events.emit(StaleOutboxFile(printable(file.name), printable(file), age, sender))

    def trouble(self, text: str | None, sender: str = "") -> None:
        self._room.warn(f"{sender}:folder", text)

    async def _send(self, sender: str, command: Send, source: str, can_wait: bool) -> bool:
        relay = self._room.relay
        draft = Draft(sender, command.to, command.body, command.thread, command.wait)
        try:
            await relay.send(draft, source)
        except Undeliverable as error:
            if isinstance(error, QueueFull) and can_wait:
                return False
            await relay.bounce(draft, error, source)
        return True

    def keeping(self, sender: str, recipients: Sequence[str]) -> None:
        """The sender is told once while it lasts, since each note costs it a turn."""
        room, full = self._room, ", ".join(recipients)
        if not full:
            self._told_full.discard(sender)
            room.warn(f"{sender}:outbox", None)
            return
        text = f"The queue of {full} is full (relay.queue_limit)."
        room.warn(f"{sender}:outbox", f"{text} Files from {sender} wait in its outbox.")
        if sender not in self._told_full:
            self._told_full.add(sender)
            room.relay.note(
                sender,
                f"{text} Your further files for it are kept, and sent in order as it catches up. "
                "Do not write them again.",
            )

    # Continuity

    async def offer_notes(self, name: str) -> None:
        """Give an agent that starts afresh what it saved earlier."""
        notes, relay = await self.notes(name), self._room.relay
        waiting = relay.ledger.waiting(name)
        offered = any(m.sender == SYSTEM and m.thread == continuity.THREAD for m in waiting)
        if notes and relay.reaches(name) and not offered:
            await relay.tell(name, continuity.render(notes), thread=continuity.THREAD, priority=-9)

    async def _continuity(self, name: str, command: Continuity, source: str) -> None:
        notes = await self.notes(name)
        if command.action == "load":
            text = continuity.render(notes) if notes else continuity.NOTHING
            await self._room.relay.tell(name, text, source=source, thread=continuity.THREAD)
        else:
            change = continuity.saved if command.action == "save" else continuity.doubted
            notes = change(notes or continuity.Notes(), command.content)
            await self._room.store.set_fact(_key(name), notes)

    async def notes(self, name: str) -> continuity.Notes | None:
        stored = await self._room.store.fact(_key(name))
        return msgspec.convert(stored, continuity.Notes) if stored else None


def _key(name: str) -> str:
    return f"continuity:{name.casefold()}"


def _event(sender: str, command: Command, raw: str) -> Event:
    match command:
        case Send(to, body, thread, wait):
            sync = None if wait is None else {"blocking": True}
            timeout = {"timeout_ms": round(wait * 1000)} if wait else {}
            return RelayCommand("message", sender, to, body, raw, thread, sync and sync | timeout)
        case Spawn(name, cli, task):
            return RelayCommand(
                "spawn", sender, "spawn", task, raw, spawn_name=name, spawn_cli=cli, spawn_task=task
            )
        case Release(name):
            return RelayCommand("release", sender, "release", name, raw, release_name=name)
        case Continuity(action, content):
            return ContinuityCommand(action, content, sender)
