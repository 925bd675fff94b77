"""Holds this room's links in both directions, and lets other parts use them."""

from __future__ import annotations

import asyncio
import os
import socket
import uuid
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from functools import partial
from typing import Any, Literal, TypeVar

from msgspec.structs import replace

from control_room import __version__
from control_room.actions.action import Action
from control_room.base.background import Tasks, Warn
from control_room.base.errors import RoomError
from control_room.base.paths import RoomPaths
from control_room.base.text import excerpt, suggestion
from control_room.config.current import CurrentSettings
from control_room.config.settings import Settings
from control_room.model.events import Events, LinkChanged
from control_room.model.links import LinkState, Peer
from control_room.room.linking import calls, carrier
from control_room.room.linking.frames import PROTOCOL, Beat, Call, Frame, Goodbye, Hello, Result
from control_room.room.linking.names import RoomNames
from control_room.room.linking.outgoing import Outgoing
from control_room.room.linking.route import UNATTENDED_SSH, Route
from control_room.room.linking.wire import SILENCE, LinkError, StoppedError, Wire, by_tag
from control_room.store.store import Store

F = TypeVar("F", bound=Frame)
R = TypeVar("R")
Side = Literal["near", "far"]
Handlers = dict[type[Frame], Callable[[Peer, Any], Awaitable[None]]]

_FACT = "linked rooms"
_VISITOR_REASONS: dict[LinkState, str] = {
    "up": "",
    "down": "It links this room, and is not connected at present.",
    "stopped": "Mail for it waits until it runs again.",
}


class Links:
    """Holds the rooms that this one links, and those that link it, each under one name.

    `LinkChanged` reports each change of a `Peer`. After each, whatever was sent earlier and not
    acknowledged may have been lost.
    """

    def __init__(
        self,
        paths: RoomPaths,
        settings: CurrentSettings,
        store: Store,
        events: Events,
        warn: Warn,
        without_secrets: Callable[[Mapping[str, str]], dict[str, str]],
        perform: calls.Perform,
    ) -> None:
        self._paths = paths
        self._settings = settings
        self._store = store
        self._events = events
        self._warn = warn
        self._without_secrets = without_secrets
        self._perform = perform
        self._names = RoomNames(uuid.uuid4().hex)
        self._outgoing: dict[str, Outgoing] = {}
        self._connecting: dict[str, asyncio.Task[None]] = {}
        self._incoming: dict[str, Wire] = {}
        """The wire of each room that is linking this one, by that room's id."""
        self._current: dict[str, tuple[Peer, Wire | None]] = {}
        self._handlers: dict[Side, Handlers] = {"near": {}, "far": {}}
        self._visitor_handlers: list[Callable[[Wire], Coroutine[Any, Any, None]]] = []
        self._tasks = Tasks()
        self._closed = False

    async def open(self) -> None:
        """Read which rooms are known. Nothing connects until `start`."""
        self._names = await self._store.fact_as(RoomNames, _FACT, {"own_id": self.own_id})
        self._update_entries(self._settings.value)

    def start(self) -> None:
        self._settings.follow(self._follow_settings)
        self._follow_settings(self._settings.value)

    async def close(self) -> None:
        self._closed = True
        for wire in self._incoming.values():
            wire.send(Goodbye())
            wire.close()
        await self._tasks.close()

    # For other parts

    @property
    def own_id(self) -> str:
        return self._names.own_id

    def peers(self) -> list[Peer]:
        """Return the rooms under `rooms:`, and then those that link this one, even if away."""
        return [peer for peer, _ in self._current.values()]

    def find(self, name: str) -> Peer | None:
        """Return a room by its name, or by the name that it had before this room linked it."""
        name = name.casefold()
        if name not in self._current and name in self._names.visitors:
            name = self._names.name_of(self._names.visitors[name]) or name
        return self._current[name][0] if name in self._current else None

    def send(self, name: str, frame: Frame) -> bool:
        """Queue a frame, and return whether the link was up. Raises RoomError if it is too big."""
        if wire := self._wire_to(name):
            wire.send(frame)
        return wire is not None

    async def drain(self, name: str) -> None:
        """Wait until little is queued for a room. Call it between the frames of a long series."""
        if wire := self._wire_to(name):
            await wire.drain()

    def receive(
        self, kind: type[F], sender: Side, handler: Callable[[Peer, F], Awaitable[None]]
    ) -> None:
        """Give a handler each frame of a kind from near or from far rooms. Call it before `start`.

        The side is that of the connection, since a far room can claim the id of a near one.
        A room's next frame is read when the handler returns, so a handler must not wait for one,
        nor for `call`. It may raise LinkError to end the connection. Frames are untrusted.
        """
        self._handlers[sender][kind] = handler

    def serve_visitors(self, handler: Callable[[Wire], Coroutine[Any, Any, None]]) -> None:
        """Run a handler for each connection of a room that links this one, until that ends."""
        self._visitor_handlers.append(handler)

    async def call(self, name: str, action: Action[R], surface: str) -> R:
        """Carry out an action in a room under `rooms:`. The result is untrusted."""
        link = self._entry(name)
        if link.calls is None:
            raise _down(link)
        return await link.calls.call(action, surface)

    def route(self, name: str) -> Route:
        """Return the way to a linked room's project. Raises RoomError if the link is down."""
        link = self._entry(name)
        if link.wire is None or link.hello is None:
            raise _down(link)
        ssh = link.settings.ssh
        return Route(UNATTENDED_SSH if ssh else (), ssh, link.hello.folder, self._environment(ssh))

    def reconnect(self, name: str) -> None:
        """Try a link now, if it is down."""
        self._entry(name).retry(may_start=False)

    def local_folders(self) -> set[str]:
        """Return the projects of the linked rooms on this machine."""
        links = (link for link in self._outgoing.values() if not link.settings.ssh)
        return {link.hello.folder for link in links if link.hello}

    # The near end

    def _follow_settings(self, settings: Settings) -> None:
        self._update_entries(settings)
        for name, link in self._outgoing.items():
            link.retry(may_start=True)
            if name not in self._connecting and not self._closed:
                job = f"The link to {name}"
                self._connecting[name] = self._tasks.supervise(job, link.run, self._warn)

    def _update_entries(self, settings: Settings) -> None:
        places = {own.place for own in settings.rooms.values()}
        for name, link in self._outgoing.items():
            if settings.rooms.get(name) != link.settings and name in self._connecting:
                link.is_removed = name not in settings.rooms and link.settings.place not in places
                self._connecting.pop(name).cancel()
        self._outgoing = {
            name: self._outgoing[name]
            if name in self._connecting
            else Outgoing(
                name, own, self._paths.root, self._environment, self._serve_link, self._announce
            )
            for name, own in settings.rooms.items()
        }
        self._names.follow(settings.rooms)
        self._announce()

    async def _serve_link(self, link: Outgoing, wire: Wire, hello: Hello) -> None:
        if hello.id == self.own_id:
            raise LinkError("It is this very room. Correct its `dir`, or remove it from `rooms:`.")
        for other in self._outgoing.values():
            if other.wire and other.hello and other.hello.id == hello.id:
                raise LinkError(f"It is the same room as {other.name}. Remove one from `rooms:`.")
        self._names.linked = {
            name: id for name, id in self._names.linked.items() if id != hello.id
        } | {link.name: hello.id}
        self._store.set_fact(_FACT, self._names)
        wire.send(self._hello())
        link.mark_up(wire, hello)
        assert link.calls
        await self._read_frames(hello.id, wire, "far", Result, link.calls.settle)

    def _entry(self, name: str) -> Outgoing:
        peer = self.find(name)
        if peer is None:
            raise RoomError(
                f"No room is linked as {excerpt(name)!r}.{suggestion(name, self._outgoing)} "
                "`control-room status` lists the linked rooms."
            )
        if not peer.linked:
            raise RoomError(f"{peer.name} links this room, which gives this room no say there.")
        return self._outgoing[peer.name]

    def _environment(self, ssh: str | None) -> dict[str, str]:
        env = self._without_secrets(os.environ)
        if ssh:
            env |= {
                "SSH_AUTH_SOCK": str(self._paths.runtime("ssh")),
                "SSH_ASKPASS_REQUIRE": "never",
            }
        return env

    # The far end

    async def accept(self, connection: socket.socket) -> None:
        """Serve a room that links this one until it hangs up. The caller must be the operator."""
        wire = Wire(*await asyncio.open_unix_connection(sock=connection))
        try:
            if not self._closed:
                await self._store.set_fact(_FACT, self._names)  # The id must outlast a crash.
                wire.send(self._hello())
                await self._serve_visitor(wire, await carrier.read_hello(wire, SILENCE))
        except LinkError:
            pass  # The near room reports it, and connects again.
        finally:
            if self._closed:
                wire.send(Goodbye())
            wire.close()

    async def _serve_visitor(self, wire: Wire, hello: Hello) -> None:
        if earlier := self._incoming.get(hello.id):
            earlier.close()
        self._incoming[hello.id] = wire
        self._names.admit(hello.id, hello.name, self._outgoing)
        self._store.set_fact(_FACT, self._names)
        self._announce()

        def name() -> str:
            return self._names.name_of(hello.id) or ""

        def answer(call: Call) -> None:
            self._tasks.start(calls.answer(call, name(), wire, self._perform))

        if link := self._outgoing.get(name()):
            link.retry(may_start=False)  # That room is evidently back.
        handlers = Tasks()
        for handler in self._visitor_handlers:
            handlers.supervise(f"Showing this room to {name()}", partial(handler, wire), self._warn)
        try:
            await self._read_frames(hello.id, wire, "near", Call, answer)
        except StoppedError as stop:
            self._names.note_goodbye(hello.id, unlinks=stop.goodbye.unlinks)
            self._store.set_fact(_FACT, self._names)
        finally:
            handlers.cancel()
            if self._incoming.get(hello.id) is wire:
                del self._incoming[hello.id]
                self._announce()

    # Both ends

    def _hello(self) -> Hello:
        return Hello(PROTOCOL, __version__, self.own_id, self._paths.name, str(self._paths.root))

    async def _read_frames(
        self, id: str, wire: Wire, sender: Side, own_kind: type[F], take: Callable[[F], None]
    ) -> None:
        """Hand out a room's frames until LinkError. `own_kind` is what only this end accepts."""
        handlers = self._handlers[sender]
        kinds = by_tag(Beat, own_kind, *handlers)
        wire.start_beating()
        while not self._closed:
            frame = await wire.receive(kinds)
            if isinstance(frame, own_kind):
                take(frame)
            elif (handler := handlers.get(type(frame))) and (
                peer := self.find(self._names.name_of(id) or "")
            ):
                await handler(peer, frame)

    def _wire_to(self, name: str) -> Wire | None:
        peer = self.find(name)
        return self._current[peer.name][1] if peer else None

    def _announce(self) -> None:
        """Work out how each room stands, and emit `LinkChanged` for those that differ."""
        before, self._current = self._current, {}
        for name, link in self._outgoing.items():
            id = self._names.linked.get(name, "")
            wire = link.wire or self._incoming.get(id)
            peer = Peer(name=name, id=id, state=link.state, reason=link.reason)
            self._current[name] = replace(peer, connected=wire is not None), wire
        for name, id in self._names.visitors.items():
            if id not in self._names.linked.values():
                wire = self._incoming.get(id)
                away: LinkState = "stopped" if id in self._names.stopped else "down"
                state = "up" if wire else away
                reason = _VISITOR_REASONS[state]
                peer = Peer(name=name, id=id, linked=False, state=state, reason=reason)
                self._current[name] = replace(peer, connected=wire is not None), wire
        if self._closed:
            return
        for name in before.keys() - self._current.keys():
            gone = replace(before[name][0], state="down", reason="It is no longer linked.")
            self._events.emit(LinkChanged(gone))
        for name, now in self._current.items():
            if now != before.get(name):
                self._events.emit(LinkChanged(now[0]))


def _down(link: Outgoing) -> RoomError:
    return RoomError(f"The link to {link.name} is down, so nothing was done. {link.reason}")
