"""Keeps a client's ids and sequence numbers from one of its connections to the next."""

from __future__ import annotations

import secrets
import time
from collections import Counter
from collections.abc import Callable
from typing import Protocol

from msgspec.structs import replace

from control_room.agents.agent import Agent
from control_room.agents.roster import Roster
from control_room.model import GENERAL, Client, Message
from control_room.relay.feed import Feed
from control_room.relay.relay import Relay
from control_room.room.clients.registry import ClientRegistry
from control_room.server.agent_relay import translate


class Output(Protocol):
    """Describes what a session needs from a connection."""

    stalled: bool
    """Whether the client has stopped reading."""

    def write(self, data: bytes) -> None: ...

    def evict(self) -> None:
        """Close the connection because another has taken its name."""


class Session:
    """Numbers one name's messages, and writes them to each of its connections.

    A session without a feed only sends, since the name's messages go to a pane.
    """

    def __init__(self, name: str, feed: Feed | None, find_open: Callable[[str], object]) -> None:
        self.name = name
        self.feed = feed
        self.id = secrets.token_hex(8)
        self.token = secrets.token_hex(16)
        self.connections: list[Output] = []
        self._find_open = find_open
        self._connected_at = 0.0
        self._counters: Counter[tuple[str, str]] = Counter()
        self._numbers: dict[str, int] = {}
        """The sequence number of each delivery that may have to be repeated, by message id."""

    def attach(self, connection: Output) -> None:
        """Add a connection. The first one starts delivery."""
        self.connections.append(connection)
        if self.feed and len(self.connections) == 1:
            self._connected_at = time.time()
            self._numbers = {id: seq for id, seq in self._numbers.items() if self._find_open(id)}
            self.feed.connect(self._deliver)

    def detach(self, connection: Output) -> None:
        """Remove a connection. Delivery stops with the last one."""
        self.connections.remove(connection)
        if self.feed and not self.connections:
            self.feed.connect(None)
        self.update_flow()

    def update_flow(self) -> None:
        """Block delivery while every connection is stalled, and resume it otherwise."""
        if self.feed and self.connections:
            self.feed.block(all(connection.stalled for connection in self.connections))

    def acknowledged(self, id: str) -> None:
        """Record that the client has received a message."""
        self._numbers.pop(id, None)
        if self.feed:
            self.feed.acknowledged(id)

    def write(self, data: bytes) -> None:
        for connection in self.connections:
            connection.write(data)

    def _deliver(self, message: Message) -> bool:
        """Write a message to the client. Return whether an acknowledgement is expected."""
        if translate.is_channel_message(message):
            self.write(translate.channel_frame(message))
            return False
        if message.id not in self._numbers:
            stream = message.meta.topic or "", message.sender
            self._counters[stream] += 1
            self._numbers[message.id] = self._counters[stream]
        seq = self._numbers[message.id]
        offline = not message.attempts and message.created < self._connected_at
        self.write(translate.deliver_frame(message, seq, self.id, offline=offline))
        return True


class Sessions:
    """Keeps the session of each name that has connected."""

    def __init__(self, relay: Relay, clients: ClientRegistry, roster: Roster) -> None:
        self._relay = relay
        self._clients = clients
        self._roster = roster
        self._sessions: dict[str, Session] = {}
        self._pane_feeds: dict[Agent, Feed] = {}

    def find(self, name: str) -> Session | None:
        return self._sessions.get(name)

    def connect_client(self, client: Client, token: str | None) -> Session:
        """Return an outside client's session.

        A person may hold several connections. An agent's second connection evicts its first.
        """
        known = self._clients.find(client.name)
        session = self._sessions.get(known.name) if known else None
        if session and known and session.connections:
            if known.person and client.person:
                return session
            for connection in list(session.connections):
                connection.evict()
        name = self._clients.admit(client).name
        return self._resume_or_create(name, self._clients.feed(name), token)

    def connect_pane(self, agent: Agent, token: str | None) -> Session:
        """Return the session of a program that runs in a pane.

        An agent's messages still go to its prompt. A plain pane has none, so they come this way.
        """
        if agent.plain:
            if agent not in self._pane_feeds:
                self._pane_feeds[agent] = self._relay.add_feed(agent.name)
                self._relay.directory.join(agent.name, GENERAL)
            self._relay.directory.away.discard(agent.name)
        session = self._sessions.get(agent.name)
        if session and session.connections:
            return session
        return self._resume_or_create(agent.name, self._pane_feeds.get(agent), token)

    def disconnect(self, session: Session, connection: Output) -> None:
        """Detach a connection, and mark its name as away if it was the last."""
        session.detach(connection)
        if session.connections or session.feed is None:
            return
        if client := self._clients.find(session.name):
            self._clients.admit(replace(client, connected=False))
        elif self._roster.find(session.name) in self._pane_feeds:
            self._relay.directory.away.add(session.name)

    def _resume_or_create(self, name: str, feed: Feed | None, token: str | None) -> Session:
        session = self._sessions.get(name)
        if session is None or session.token != token or session.feed is not feed:
            session = self._sessions[name] = Session(name, feed, self._relay.open_messages.get)
        return session
