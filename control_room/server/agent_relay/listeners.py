"""Opens and closes the protocol socket, and each agent's inject socket and outbox links."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import socket
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path

from control_room.agents.agent import Agent
from control_room.base.background import Tasks
from control_room.compose import Room
from control_room.model.events import Event, TeamChanged
from control_room.server.agent_relay import shared_paths
from control_room.server.agent_relay.connection import Connection
from control_room.server.agent_relay.hub import Hub
from control_room.server.agent_relay.inject import MAX_LINE, Injector
from control_room.server.agent_relay.shared_paths import SharedPath

log = logging.getLogger(__name__)

Serve = Callable[[socket.socket], Awaitable[asyncio.Server]]


class Listeners:
    def __init__(self, room: Room) -> None:
        self._room = room
        self._hub = Hub(room)
        self._tasks = Tasks()
        self._open = asyncio.Event()
        self._shared = contextlib.ExitStack()
        self._project = contextlib.ExitStack()
        self._in_project: SharedPath | None = None
        self._agents: dict[Agent, contextlib.ExitStack] = {}
        self._workspace = os.environ.get("WORKSPACE_ID") or None
        if self._workspace and ("/" in self._workspace or self._workspace in (".", "..")):
            room.warnings.notes["workspace"] = (
                "WORKSPACE_ID is ignored: it must be one folder's name."
            )
            self._workspace = None

    def listen(self) -> None:
        """Call this before any agent starts. Connections wait until `serve`."""
        room = self._room
        room.relay_socket = room.paths.runtime("relay")
        self._listen(room.relay_socket, self._serve_protocol, self._shared)
        if self._listen_in_project():
            room.relay_socket = room.paths.relay_socket
        if self._workspace:
            path = shared_paths.workspace_folder(self._workspace) / "sockets" / "daemon.sock"
            with self._optional(path, "The workspace's protocol socket", self._shared):
                shared_paths.make_parents(path)
                self._listen(path, self._serve_protocol, self._shared)
        room.outboxes.on_restored = self._restore
        self._shared.callback(room.events.subscribe(self._follow))

    def serve(self) -> None:
        self._open.set()

    async def close(self) -> None:
        for doors in (self._shared, self._project, *self._agents.values()):
            doors.close()
        await self._hub.close()
        await self._tasks.close()

    # The protocol socket

    def _listen_in_project(self) -> bool:
        paths = self._room.paths
        with self._optional(paths.relay_socket, "The protocol socket", self._project):
            paths.make_relay_folder()
            try:
                place = self._listen(paths.relay_socket, self._serve_protocol, self._project)
            except shared_paths.Taken:
                raise
            except OSError:  # The path is too long, or its file system has no sockets.
                paths.relay_socket.symlink_to(paths.runtime("relay"))
                self._in_project = SharedPath(paths.relay_socket)
                self._project.callback(self._in_project.give_up)
                return False
            self._in_project = place
            return True
        return False

    def _restore(self) -> None:
        if self._in_project and not self._in_project.ours:
            self._project.close()
            self._listen_in_project()

    def _serve_protocol(self, listener: socket.socket) -> Awaitable[asyncio.Server]:
        return asyncio.get_running_loop().create_unix_server(
            lambda: Connection(self._hub), sock=listener, backlog=socket.SOMAXCONN
        )

    # Each agent's own

    def _follow(self, event: Event) -> None:
        if isinstance(event, TeamChanged):
            team = list(self._room.roster)
            for agent in self._agents.keys() - team:
                self._agents.pop(agent).close()
            for agent in team:
                if agent not in self._agents:
                    self._agents[agent] = self._open_for(agent)

    def _open_for(self, agent: Agent) -> contextlib.ExitStack:
        doors = contextlib.ExitStack()
        for path in shared_paths.outbox_links(agent.name, self._workspace):
            with self._optional(path, f"{agent.name}'s outbox link", doors):
                shared_paths.make_parents(path)
                doors.callback(shared_paths.link_outbox(path, agent.outbox).give_up)
        injector = Injector(self._room, agent, self._tasks)
        doors.callback(injector.close)

        def serve(listener: socket.socket) -> Awaitable[asyncio.Server]:
            return asyncio.start_unix_server(injector.accept, sock=listener, limit=MAX_LINE)

        path = shared_paths.inject_path(agent.name, self._workspace)
        with self._optional(path, f"{agent.name}'s inject socket", doors):
            shared_paths.make_parents(path)
            self._listen(path, serve, doors)
        return doors

    # Plumbing

    @contextlib.contextmanager
    def _optional(self, path: Path, what: str, doors: contextlib.ExitStack) -> Iterator[None]:
        """The room works without any of these, so a failure is only noted."""
        try:
            yield
        except OSError as error:
            note = f"{what} is not at {path}: {error.strerror or error}."
            log.warning("%s", note)
            self._room.warnings.notes[str(path)] = note
            doors.callback(self._room.warnings.notes.pop, str(path), None)

    def _listen(self, path: Path, serve: Serve, doors: contextlib.ExitStack) -> SharedPath:
        listener, place = shared_paths.listen(path)

        async def run() -> None:
            with listener:
                await self._open.wait()
                with contextlib.closing(await serve(listener)):
                    await asyncio.Future()

        doors.callback(self._tasks.start(run()).cancel)
        doors.callback(place.give_up)
        return place
