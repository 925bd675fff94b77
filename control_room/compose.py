"""A room: its parts, and the order in which they start and stop."""

from __future__ import annotations

import asyncio
import contextlib
import fcntl
import logging
import os
import shlex
import sys
from pathlib import Path

from control_room.agents.roster import Roster
from control_room.base import installed
from control_room.base.background import Tasks
from control_room.base.paths import CONFIG_NAME, RUN_CONFIG, RoomPaths, moved_while_running
from control_room.config.load import encoding_doubts
from control_room.config.settings import Settings
from control_room.model import OPERATOR, Json
from control_room.model.events import Event, Events, Notice, QueueChanged, RequestSettled
from control_room.permissions.gate import Gate
from control_room.permissions.queue import RequestQueue
from control_room.relay.outboxes import Outboxes
from control_room.relay.relay import Relay
from control_room.relay.steering import Steering
from control_room.room.access.browsers import Browsers
from control_room.room.access.tokens import Tokens
from control_room.room.alerts.triggers import AlertTriggers
from control_room.room.budgets.tracker import BudgetTracker
from control_room.room.channels.manager import ChannelManager
from control_room.room.clients.claude_sessions import ClaudeSessions
from control_room.room.clients.mailboxes import Mailboxes
from control_room.room.clients.registry import ClientRegistry
from control_room.room.history.recordings import Recordings
from control_room.room.history.turns import TurnHistory
from control_room.room.linking.local_rooms import LocalRooms
from control_room.room.team.commands import AgentCommands
from control_room.room.team.lifecycle import AgentLifecycle
from control_room.room.team.recovery import Recovery
from control_room.room.team.relocation import finish_move
from control_room.room.team.spawning import Spawning
from control_room.room.worktrees.manager import WorktreeManager
from control_room.store.store import Store

log = logging.getLogger(__name__)


class Room:
    def __init__(self, paths: RoomPaths, settings: Settings) -> None:
        self.paths = paths
        self.settings = settings
        self.name = paths.name
        self.view: Json = {}
        self.relay_socket: Path | None = None
        """Where the agents are told to find the protocol socket."""
        self.notes: dict[str, str] = {}
        """What the room does without, by topic. Unlike a warning, a note needs no action."""
        self.events = Events()
        self.tasks = Tasks()
        self.team = Roster()
        self.store = Store(paths.database, self.warn)
        self.journal = TurnHistory(self.store, self.events)
        self.relay = Relay(
            self.store, self.events, settings, self.warn, lambda name: self.outboxes.drain(name)
        )
        self.steering = Steering(self.relay, self.store, self.events)
        self.guests = ClientRegistry(self)
        self.mailboxes = Mailboxes(self.relay, self.events)
        self.bridges = ClaudeSessions(self)
        self.broker = RequestQueue(self.store, self.events)
        self.gate = Gate(self)
        self.intake = AgentCommands(self)
        self.outboxes = Outboxes(paths, self.intake, self.warn)
        self.delegation = Spawning(self)
        self.workshop = WorktreeManager(self)
        self.purse = BudgetTracker(self)
        self.attention = AlertTriggers(self)
        self.neighbours = LocalRooms(self)
        self.archive = Recordings(self)
        self.crew = AgentLifecycle(self)
        self.recovery = Recovery(self)
        self.transports = ChannelManager(self)
        self.tokens = Tokens(self.store)
        self.browsers = Browsers(self)
        self._warnings: dict[str, str] = {}
        self.reloading = asyncio.Lock()
        self._stop = asyncio.Event()
        self.events.subscribe(self._follow)
        self.store.on_restored = lambda: self.tasks.start(self._after_deletion())

    async def open(self, *, fresh: bool = False) -> None:
        """Do all that can fail, and only then start the agents."""
        await self.store.open()
        await finish_move(self.paths, self.store, self.warn)
        self.view = await self.store.fact("view", {})
        await asyncio.to_thread(self._write_launcher)
        await self.warn_of_encodings()
        await self.gate.open()
        await self.tokens.open()
        await self.browsers.open()
        await self.relay.open()
        await self.outboxes.open()
        await self.workshop.open()
        await self.purse.open(fresh=fresh)
        await self.archive.open()
        self.neighbours.open()
        await self.crew.assemble(fresh=fresh)
        await self.guests.open()
        await self.transports.open()
        await self.recovery.restore(fresh=fresh)
        await self.delegation.open()
        await self.crew.start()
        await self.transports.start()

    def adopt(self, settings: Settings) -> None:
        """Give new settings to every part that reads them. The team is left as it is."""
        self.settings = self.relay.settings = self.crew.around.settings = settings
        self.relay.holds.settings = settings.relay
        for channel in settings.channels:
            self.relay.directory.channels.setdefault(channel, [])

    def stop(self) -> None:
        self._stop.set()

    @property
    def stopping(self) -> bool:
        return self._stop.is_set()

    async def wait_for_stop(self) -> None:
        await self._stop.wait()

    async def close(self) -> None:
        self.stop()
        self.mailboxes.close()
        await self.transports.close()
        await self.relay.close()
        await self.crew.close()
        await self.journal.caught_up()
        await self.purse.close()
        await self.delegation.close()
        await self.archive.close()
        await self.tasks.close()
        self.neighbours.close()
        await self.outboxes.close()
        await self.store.close()

    def _follow(self, event: Event) -> None:
        if isinstance(event, RequestSettled) and event.decision.by == OPERATOR:
            self.relay.chains.human_input(event.request.agent)
        elif isinstance(event, QueueChanged) and event.accept:
            self.outboxes.poke()

    @property
    def detach_hint(self) -> str:
        command = "control-room"
        usual = (self.paths.root / CONFIG_NAME, self.paths.root / RUN_CONFIG)
        if self.paths.is_demo or self.paths.config not in usual:
            command += f" -f {shlex.quote(str(self.paths.config))}"
        back = "control-room demo" if self.paths.is_demo else f"{command} attach"
        return f"Detached. The agents keep running.\n  Return: {back}\n  Stop:   {command} down"

    def remember_view(self, view: Json) -> None:
        self.view = view
        if not self.stopping:
            self.store.set_fact("view", view)

    def warn(self, topic: str, text: str | None) -> None:
        """Report a problem once, or with None that it is over."""
        if text is None:
            self._warnings.pop(topic, None)
        elif self._warnings.get(topic) != text:
            self._warnings[topic] = text
            log.warning("%s", text)
            self.events.emit(Notice(text, "warning"))

    async def warn_of_encodings(self) -> None:
        doubts = await asyncio.to_thread(encoding_doubts, self.paths)
        self.warn("encoding", " ".join(doubts) or None)

    def warnings(self) -> list[str]:
        warnings = list(self._warnings.values())
        if installed.has_changed():
            warnings.append(installed.UPGRADED)
        if not self.paths.root.is_dir():
            warnings.append(moved_while_running(self.paths.config))
        return warnings

    def use_ssh_agent(self, socket: str | None) -> None:
        """Point the agents' SSH_AUTH_SOCK, which is a link, at the latest login's agent."""
        link, fresh = self.paths.runtime("ssh"), self.paths.runtime("new")
        if socket and socket != str(link):
            fresh.unlink(missing_ok=True)
            fresh.symlink_to(socket)
            fresh.replace(link)

    async def _after_deletion(self) -> None:
        def put_back() -> None:
            self._write_launcher()
            self.paths.publish_address()
            lock = os.open(self.paths.lock, os.O_WRONLY | os.O_CREAT)  # Held until the room ends.
            with contextlib.suppress(BlockingIOError):  # The one that it started with is there.
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)

        await asyncio.to_thread(put_back)
        self.warn(
            "deleted",
            f"{self.paths.database} was deleted while the room ran, and has been written back. "
            "If the rest of its folder went too, restart the room. To delete the history, run "
            "`control-room history prune`, or stop the room first.",
        )

    def _write_launcher(self) -> None:
        """Agents can run `control-room` even if it is not on the user's PATH."""
        self.paths.bin.mkdir(exist_ok=True)
        launcher = self.paths.bin / "control-room"
        launcher.write_text(
            f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m control_room "$@"\n'
        )
        launcher.chmod(0o700)
