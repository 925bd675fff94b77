"""Opens the HTTP port when the settings ask for it. Until then aiohttp is not even imported."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from control_room.base.background import Warn
from control_room.config.current import CurrentSettings
from control_room.config.relay import HttpSettings
from control_room.store.store import Store

if TYPE_CHECKING:
    from control_room.server.http.server import Server

_FACT = "http_port"


class Port:
    """Keeps the HTTP server listening where the current settings say."""

    def __init__(
        self,
        settings: CurrentSettings,
        store: Store,
        warn: Warn,
        make_server: Callable[[HttpSettings], Awaitable[Server]],
    ) -> None:
        self.url: str | None = None
        """The server's address, while the port is open."""
        self._settings = settings
        self._store = store
        self._warn = warn
        self._make_server = make_server
        self._server: Server | None = None

    async def follow_settings(self) -> None:
        """Open, move or close the port. A failure is a warning, and the next reload tries again."""
        wanted = self._settings.value.port()
        if self._server and self._server.settings == wanted:
            return
        await self.close()
        self._warn("http", None)
        if wanted is None:
            return
        try:
            listener = await asyncio.to_thread(_listen, wanted, await self._store.fact(_FACT, 0))
        except (OSError, ValueError) as error:
            self._warn(
                "http",
                f"Cannot open the HTTP port {wanted.host}:{wanted.port} ({error}). "
                "Change `http:` or free the port, and reload.",
            )
            return
        host, port = listener.getsockname()[:2]
        self._server = await self._make_server(wanted)
        await self._server.serve(listener)
        self.url = _url(host, port)
        if not wanted.port:
            self._store.set_fact(_FACT, port)

    async def close(self) -> None:
        server = self._server
        self._server = None
        self.url = None
        if server:
            await server.close()


def _url(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _listen(settings: HttpSettings, remembered: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port or remembered), family=family)
    except OSError:
        if settings.port or not remembered:
            raise
        return socket.create_server((settings.host, 0), family=family)
