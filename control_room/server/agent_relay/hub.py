"""What the protocol's connections share: who is connected under which name, and the shadows."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from control_room.agents.agent import Agent
from control_room.base.background import Tasks
from control_room.base.capped import drop_oldest
from control_room.base.errors import RoomError
from control_room.compose import Room
from control_room.model import GENERAL, SYSTEM, Client, Message
from control_room.model.events import AgentChanged, Event, MessageChanged, QueueChanged
from control_room.model.meta import MessageMeta
from control_room.relay.draft import Draft
from control_room.relay.feed import Feed
from control_room.server.agent_relay.session import Line, Session


class Shadow(NamedTuple):
    incoming: bool
    outgoing: bool


class Hub:
    def __init__(self, room: Room) -> None:
        self.room = room
        self.started = time.monotonic()
        self.tasks = Tasks()
        self.closers: set[Callable[[], None]] = set()
        self.space_wanted: set[Callable[[], None]] = set()
        """Called once, when a full queue next has room."""
        self.hopeless: set[str] = set()
        """Full queues that have been waited for in vain."""
        self.ready_wanted: dict[str, Callable[[], None]] = {}
        self.correlations: set[str] = set()
        self.shadows: dict[str, dict[str, Shadow]] = {}
        """By the name that is shadowed."""
        self._sessions: dict[str, Session] = {}
        self._pane_feeds: dict[Agent, Feed] = {}
        self._copied: dict[tuple[str, str], None] = {}
        self._unsubscribe = room.events.subscribe(self._follow)

    async def close(self) -> None:
        self._unsubscribe()
        for close in list(self.closers):
            close()
        await self.tasks.close()

    # Sessions

    def session(self, name: str) -> Session | None:
        return self._sessions.get(name)

    def connect_guest(self, client: Client, token: str | None) -> Session:
        """A person may hold several connections. A second agent evicts the first."""
        guests = self.room.clients
        known = guests.find(client.name)
        session = self._sessions.get(known.name) if known else None
        if session and known and session.lines:
            if known.person and client.person:
                return session
            for line in list(session.lines):
                line.evict()
        name = guests.admit(client).name
        return self._resumed(name, guests.feed(name), token)

    def connect_pane(self, agent: Agent, token: str | None) -> Session:
        """An agent's mail still goes to its prompt. A plain pane has none, so it comes this way."""
        relay = self.room.relay
        if agent.plain:
            if agent not in self._pane_feeds:
                self._pane_feeds[agent] = relay.add_feed(agent.name)
                relay.directory.join(agent.name, GENERAL)
            relay.directory.away.discard(agent.name)
        session = self._sessions.get(agent.name)
        if session and session.lines:
            return session
        return self._resumed(agent.name, self._pane_feeds.get(agent), token)

    def _resumed(self, name: str, feed: Feed | None, token: str | None) -> Session:
        session = self._sessions.get(name)
        if session is None or session.token != token or session.feed is not feed:
            session = self._sessions[name] = Session(name, feed, self.room.relay.open_messages.get)
        return session

    def disconnect(self, session: Session, line: Line) -> None:
        room = self.room
        session.detach(line)
        if session.lines or session.feed is None:
            return
        if client := room.clients.find(session.name):
            room.clients.admit(replace(client, connected=False))
        elif room.roster.find(session.name) in self._pane_feeds:
            room.relay.directory.away.add(session.name)

    # Following the room

    def _follow(self, event: Event) -> None:
        if isinstance(event, MessageChanged):
            if self.shadows and event.message.status in ("delivering", "delivered"):
                self._copy(event.message)
        elif isinstance(event, QueueChanged) and event.accept:
            self.hopeless.discard(event.name)
            while self.space_wanted:
                self.space_wanted.pop()()
        elif isinstance(event, AgentChanged) and event.state in ("idle", "working"):
            self.ready_wanted.pop(event.name, lambda: None)()

    def _copy(self, message: Message) -> None:
        """Only once it is handed over, so that a shadow sees nothing that is still held."""
        if message.sender == SYSTEM or message.meta.copy_of:
            return
        for primary, direction in ((message.sender, "outgoing"), (message.to, "incoming")):
            for name, shadow in self.shadows.get(primary, {}).items():
                key = message.post, name
                concerned = name in (message.sender, message.to) or key in self._copied
                if getattr(shadow, direction) and not concerned:
                    self._copied[key] = None
                    self.tasks.start(self._send_copy(message, name, primary, direction))
        drop_oldest(self._copied, 10_000)

    async def _send_copy(self, message: Message, to: str, primary: str, direction: str) -> None:
        marks = {"_shadowCopy": True, "_shadowOf": primary, "_shadowDirection": direction}
        meta = MessageMeta(
            kind=message.meta.kind,
            borrowed_name=message.meta.borrowed_name,
            data=(message.meta.data or {}) | marks,
            copy_of=message.to,
        )
        draft = Draft(
            message.sender,
            to,
            message.body,
            message.thread,
            unverified=message.unverified,
            meta=meta,
        )
        with contextlib.suppress(RoomError):  # The shadow has left, or is far behind.
            self.room.relay.forward(draft)
