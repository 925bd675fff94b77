"""Serves agent-relay's protocol on the sockets that it is given."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Awaitable, Mapping

from control_room.base.background import Tasks
from control_room.base.errors import RoomError
from control_room.base.text import excerpt
from control_room.server.agent_relay.backpressure import Backpressure
from control_room.server.agent_relay.connection import Connection
from control_room.server.agent_relay.frames import Envelope
from control_room.server.agent_relay.identity import Identities
from control_room.server.agent_relay.peer import Handler, Peer
from control_room.server.agent_relay.session import Sessions

_IGNORED = ("PONG", "LOG", "CHANNEL_TYPING", "STATE", "SYNC")


class ProtocolServer:
    """Accepts connections, and passes each frame to the handler for its type."""

    def __init__(
        self,
        handlers: Mapping[str, Handler],
        identities: Identities,
        sessions: Sessions,
        backpressure: Backpressure,
    ) -> None:
        self._handlers = handlers
        self._identities = identities
        self._sessions = sessions
        self._backpressure = backpressure
        self._tasks = Tasks()
        self._connections: set[Connection] = set()

    def serve(self, listener: socket.socket) -> Awaitable[asyncio.Server]:
        return asyncio.get_running_loop().create_unix_server(
            self._make_connection, sock=listener, backlog=socket.SOMAXCONN
        )

    async def close(self) -> None:
        for connection in list(self._connections):
            connection.close()
        await self._tasks.close()

    def _make_connection(self) -> Connection:
        return Connection(
            self._handle,
            self._identities,
            self._sessions,
            self._backpressure,
            self._tasks,
            self._connections,
        )

    def _handle(self, peer: Peer, envelope: Envelope) -> None:
        if handler := self._handlers.get(envelope.type):
            handler(peer, envelope)
        elif not envelope.type.startswith(_IGNORED):
            raise RoomError(f"A room does not take {excerpt(envelope.type)} frames.")
