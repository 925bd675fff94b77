"""Keeps the outside programs that have a name in the room. Their mail waits while they are away."""

from __future__ import annotations

import re

import msgspec
from msgspec.structs import replace

from control_room.base.errors import RoomError
from control_room.base.lifetime import Lifetime
from control_room.base.text import excerpt
from control_room.model import GENERAL, OPERATOR, SYSTEM, Client
from control_room.model.events import ClientsChanged, Events
from control_room.relay.feed import Feed
from control_room.relay.relay import Relay
from control_room.store.store import Store

MOST_CLIENTS = 500


class _Remembered(msgspec.Struct):
    client: Client
    channels: list[str]
    topics: list[str]


def check_name(name: str) -> str:
    """Return a client's name, unless it could pass for something else in a message's header."""
    if not re.fullmatch(r"\w[\w.@+-]{0,127}", name):
        raise RoomError(
            f"{excerpt(name)!r} cannot be a name. Use up to 128 letters, digits and _ . @ + -"
        )
    if name.casefold() in (OPERATOR, SYSTEM):
        raise RoomError(f"The name {name} is reserved. Choose another.")
    return name


class ClientRegistry:
    def __init__(self, relay: Relay, store: Store, events: Events, lifetime: Lifetime) -> None:
        self._relay = relay
        self._store = store
        self._events = events
        self._lifetime = lifetime
        self._directory = self._relay.directory
        self._clients: dict[str, tuple[Client, Feed]] = {}

    async def open(self) -> None:
        for known in await self._store.fact_as(list[_Remembered], "guests", []):
            if not self._directory.find(name := known.client.name):
                self._register(replace(known.client, connected=False))
                for channel in known.channels:
                    self._directory.join(name, channel)
                for topic in known.topics:
                    self._directory.subscribe(name, topic)

    def clients(self) -> list[Client]:
        return [client for client, _ in self._clients.values()]

    def find(self, name: str) -> Client | None:
        found = self._clients.get(name.casefold())
        return found[0] if found else None

    def feed(self, name: str) -> Feed:
        return self._clients[name.casefold()][1]

    def admit(self, client: Client) -> Client:
        """Take a client in, or note how it has changed. It keeps its name's first spelling."""
        if known := self.find(client.name):
            client = replace(client, name=known.name)
        elif taken := self._directory.find(check_name(client.name)):
            whose = "a name in a linked room" if "@" in taken else "the name of a pane"
            raise RoomError(f"{taken} is {whose}. Connect under another.")
        elif len(self._clients) >= MOST_CLIENTS:
            self._forget_an_absent_client()
        self._register(client)
        if client.connected and not (known and known.connected):
            self._directory.join(client.name, GENERAL)
        self.changed()
        return client

    def forget(self, name: str) -> bool:
        if client := self.find(name):
            del self._clients[name.casefold()]
            self._relay.remove(client.name)
            self.changed()
        return client is not None

    def changed(self) -> None:
        """Store and announce the clients. Call this too when one joins or leaves a channel."""
        if self._lifetime.stopping:
            return
        directory, store = self._directory, self._store
        remembered = [
            _Remembered(
                client,
                [name for name, members in directory.channels.items() if client.name in members],
                [name for name, members in directory.topics.items() if client.name in members],
            )
            for client in self.clients()
        ]
        store.set_fact("guests", remembered)
        self._events.emit(ClientsChanged(tuple(self.clients())))

    def _register(self, client: Client) -> None:
        name, directory = client.name, self._directory
        feed = self.feed(name) if self.find(name) else self._relay.add_feed(name)
        self._clients[name.casefold()] = client, feed
        directory.outside.add(name)
        away = not client.connected and not client.polls
        for group, belongs in ((directory.people, client.person), (directory.away, away)):
            if belongs:
                group.add(name)
            else:
                group.discard(name)

    def _forget_an_absent_client(self) -> None:
        for client in self.clients():
            if not client.connected and not self._relay.open_messages.waiting(client.name):
                self.forget(client.name)
                return
        raise RoomError(f"The room has {MOST_CLIENTS} clients. Remove some with REMOVE_AGENT.")
