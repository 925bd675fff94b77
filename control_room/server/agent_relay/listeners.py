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
from control_room.agents.roster import Roster
from control_room.base.background import Tasks
from control_room.base.paths import RoomPaths
from control_room.model.events import Event, Events, TeamChanged
from control_room.model.warnings import Warnings
from control_room.relay.outboxes import Outboxes
from control_room.server.agent_relay import shared_paths
from control_room.server.agent_relay.inject import Injector, MakeConnection
from control_room.server.agent_relay.server import ProtocolServer
from control_room.server.agent_relay.shared_paths import SharedPath

log = logging.getLogger(__name__)

Serve = Callable[[socket.socket], Awaitable[asyncio.Server]]


class Listeners:
    """Listens at the paths where agent-relay's programs look for a room and its agents."""

    def __init__(
        self,
        paths: RoomPaths,
        roster: Roster,
        events: Events,
        warnings: Warnings,
        outboxes: Outboxes,
        protocol: ProtocolServer,
        make_inject_connection: MakeConnection,
    ) -> None:
        self.socket_path = paths.runtime("relay")
        """Where agents are told to find the protocol socket. It is in the project if it can be."""
        self._paths = paths
        self._roster = roster
        self._events = events
        self._warnings = warnings
        self._outboxes = outboxes
        self._protocol = protocol
        self._make_inject_connection = make_inject_connection
        self._tasks = Tasks()
        self._serving = asyncio.Event()
        self._shared = contextlib.ExitStack()
        self._project = contextlib.ExitStack()
        self._in_project: SharedPath | None = None
        self._agents: dict[Agent, contextlib.ExitStack] = {}
        self._workspace = os.environ.get("WORKSPACE_ID") or None
        if self._workspace and ("/" in self._workspace or self._workspace in (".", "..")):
            self._warnings.notes["workspace"] = (
                "WORKSPACE_ID is ignored: it must be one folder's name."
            )
            self._workspace = None

    def listen(self) -> None:
        """Bind the sockets. Call this before any agent starts. Connections wait until `serve`."""
        self._listen(self.socket_path, self._protocol.serve, self._shared)
        if self._listen_in_project():
            self.socket_path = self._paths.relay_socket
        if self._workspace:
            path = shared_paths.workspace_folder(self._workspace) / "sockets" / "daemon.sock"
            with self._optional(path, "The workspace's protocol socket", self._shared):
                shared_paths.make_parents(path)
                self._listen(path, self._protocol.serve, self._shared)
        self._outboxes.on_restored = self._restore
        self._shared.callback(self._events.subscribe(self._on_event))

    def serve(self) -> None:
        """Start to answer connections."""
        self._serving.set()

    async def close(self) -> None:
        for cleanup in (self._shared, self._project, *self._agents.values()):
            cleanup.close()
        await self._protocol.close()
        await self._tasks.close()

    # The protocol socket

    def _listen_in_project(self) -> bool:
        """Put the socket, or else a link to it, in the project. Return True if it is a socket."""
        paths = self._paths
        with self._optional(paths.relay_socket, "The protocol socket", self._project):
            paths.make_relay_folder()
            try:
                claimed = self._listen(paths.relay_socket, self._protocol.serve, self._project)
            except shared_paths.Taken:
                raise
            except OSError:  # The path is too long, or its file system has no sockets.
                paths.relay_socket.symlink_to(paths.runtime("relay"))
                self._in_project = SharedPath(paths.relay_socket)
                self._project.callback(self._in_project.remove)
                return False
            self._in_project = claimed
            return True
        return False

    def _restore(self) -> None:
        if self._in_project and not self._in_project.ours:
            self._project.close()
            self._listen_in_project()

    # Each agent's socket and links

    def _on_event(self, event: Event) -> None:
        if isinstance(event, TeamChanged):
            team = list(self._roster)
            for agent in self._agents.keys() - team:
                self._agents.pop(agent).close()
            for agent in team:
                if agent not in self._agents:
                    self._agents[agent] = self._open_for(agent)

    def _open_for(self, agent: Agent) -> contextlib.ExitStack:
        cleanup = contextlib.ExitStack()
        for path in shared_paths.outbox_links(agent.name, self._workspace):
            with self._optional(path, f"{agent.name}'s outbox link", cleanup):
                shared_paths.make_parents(path)
                cleanup.callback(shared_paths.link_outbox(path, agent.outbox).remove)
        injector = Injector(agent, self._make_inject_connection, self._tasks)
        cleanup.callback(injector.close)
        path = shared_paths.inject_path(agent.name, self._workspace)
        with self._optional(path, f"{agent.name}'s inject socket", cleanup):
            shared_paths.make_parents(path)
            self._listen(path, injector.serve, cleanup)
        return cleanup

    # Helpers

    @contextlib.contextmanager
    def _optional(self, path: Path, what: str, cleanup: contextlib.ExitStack) -> Iterator[None]:
        """Turn a failure to take `path` into a note, since the room works without it."""
        try:
            yield
        except OSError as error:
            note = f"{what} is not at {path}: {error.strerror or error}."
            log.warning("%s", note)
            self._warnings.notes[str(path)] = note
            cleanup.callback(self._warnings.notes.pop, str(path), None)

    def _listen(self, path: Path, serve: Serve, cleanup: contextlib.ExitStack) -> SharedPath:
        listener, claimed = shared_paths.listen(path)

        async def run() -> None:
            with listener:
                await self._serving.wait()
                with contextlib.closing(await serve(listener)):
                    await asyncio.Future()

        cleanup.callback(self._tasks.start(run()).cancel)
        cleanup.callback(claimed.remove)
        return claimed
