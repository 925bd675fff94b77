"""Opens the HTTP port when the settings ask for it. Until then aiohttp is not even imported."""

from __future__ import annotations

import asyncio
import importlib
import socket
from collections.abc import Sequence
from typing import TYPE_CHECKING

from control_room.compose import Room
from control_room.config.relay import HttpSettings
from control_room.transports import Route

if TYPE_CHECKING:
    from control_room.server.http.server import Server

_FACT = "http_port"


class Port:
    def __init__(self, room: Room, mounted: Sequence[Route]) -> None:
        self._room = room
        self._mounted = mounted
        self._server: Server | None = None
        room.follow_port = self.follow

    async def follow(self) -> None:
        """A port that cannot be had is a warning, and the next reload tries again."""
        room, wanted = self._room, self._room.settings.value.port()
        if self._server and self._server.settings == wanted:
            return
        await self.close()
        room.warn("http", None)
        if wanted is None:
            return
        await asyncio.to_thread(importlib.import_module, "control_room.server.http.server")
        from control_room.server.http.server import Server

        try:
            listener = await asyncio.to_thread(_listen, wanted, await room.store.fact(_FACT, 0))
        except (OSError, ValueError) as error:
            room.warn(
                "http",
                f"Cannot open the HTTP port {wanted.host}:{wanted.port} ({error}). "
                "Change `http:` or free the port, and reload.",
            )
            return
        host, port = listener.getsockname()[:2]
        self._server = Server(room, wanted, self._mounted)
        await self._server.serve(listener)
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        room.http_url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        if not wanted.port:
            room.store.set_fact(_FACT, port)

    async def close(self) -> None:
        server, self._server, self._room.http_url = self._server, None, None
        if server:
            await server.close()


def _listen(settings: HttpSettings, remembered: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port or remembered), family=family)
    except OSError:
        if settings.port or not remembered:
            raise
        return socket.create_server((settings.host, 0), family=family)
