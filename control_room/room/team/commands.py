"""Does what agents ask for, in their outbox files or inline."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from control_room.base.background import Warn
from control_room.model.events import (
    ContinuityCommand,
    Event,
    Events,
    RelayCommand,
    StaleOutboxFile,
)
from control_room.relay.commands import Command, Continuity, Release, Send, Spawn
from control_room.relay.directory import Undeliverable
from control_room.relay.draft import Draft
from control_room.relay.outbox import printable
from control_room.relay.queues import QueueFull
from control_room.relay.relay import Relay
from control_room.room.team.notes import ContinuityNotes


class AgentCommands:
    def __init__(
        self,
        relay: Relay,
        begin_request: Callable[[str, Spawn | Release, str], Awaitable[None]],
        notes: ContinuityNotes,
        events: Events,
        warn: Warn,
    ) -> None:
        self._relay = relay
        self._begin_request = begin_request
        self._notes = notes
        self._events = events
        self._warn = warn
        self._told_full: set[str] = set()

    async def carry_out(
        self, sender: str, command: Command, source: str, raw: str, *, can_wait: bool
    ) -> bool:
        match command:
            case Send():
                if not await self._send(sender, command, source, can_wait):
                    return False
            case Continuity():
                await self._notes.carry_out(sender, command, source)
            case _:
                await self._begin_request(sender, command, source)
        self._events.emit(_event(sender, command, raw))
        return True

    async def refuse(self, sender: str, file: Path, problem: str, source: str) -> None:
        text = f"Your outbox file {printable(file)} was not sent, and is still there: {problem}"
        await self._relay.tell(sender, text, source=source)

    def doubt(self, sender: str, name: str, doubt: str) -> None:
        self._relay.note(sender, f"Your outbox file {printable(name)} was sent. {doubt}")

    def stale(self, sender: str, file: Path, age: int) -> None:
        self._events.emit(StaleOutboxFile(printable(file.name), printable(file), age, sender))

    def trouble(self, text: str | None, sender: str = "") -> None:
        self._warn(f"{sender}:folder", text)

    async def _send(self, sender: str, command: Send, source: str, can_wait: bool) -> bool:
        relay = self._relay
        draft = Draft(sender, command.to, command.body, command.thread, command.wait)
        try:
            await relay.send(draft, source)
        except Undeliverable as error:
            if isinstance(error, QueueFull) and can_wait:
                return False
            await relay.bounce(draft, error, source)
        return True

    def keeping(self, sender: str, recipients: Sequence[str]) -> None:
        """Warn that a sender's files wait for full queues, or with no recipients end the warning.

        The sender itself is told only once, since each note costs it a turn.
        """
        full = ", ".join(recipients)
        if not full:
            self._told_full.discard(sender)
            self._warn(f"{sender}:outbox", None)
            return
        text = f"The queue of {full} is full (relay.queue_limit)."
        self._warn(f"{sender}:outbox", f"{text} Files from {sender} wait in its outbox.")
        if sender not in self._told_full:
            self._told_full.add(sender)
            self._relay.note(
                sender,
                f"{text} Your further files for it are kept, and sent in order as it catches up. "
                "Do not write them again.",
            )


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
