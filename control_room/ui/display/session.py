"""Shows the room on one terminal at a time. A second attach takes over from the first."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import gc
import logging
import os
import socket
from collections.abc import Callable
from pathlib import Path

from control_room.ui.display.client import Client
from control_room.ui.display.driver import AttachedApp

log = logging.getLogger(__name__)


class Display:
    def __init__(self, make_app: Callable[[Client], AttachedApp], log_path: Path) -> None:
        self._make_app = make_app
        self._log_path = log_path
        self._app: AttachedApp | None = None
        self._turn = asyncio.Lock()
        self._latest: Client | None = None
        self._closed = ""

    async def serve(self, connection: socket.socket, terminal: int, env: dict[str, str]) -> None:
        """Show the room on a terminal until the person leaves, then close both descriptors."""
        if not os.isatty(terminal):
            os.close(terminal)
            connection.close()
            return
        client = self._latest = Client(connection, terminal, env)
        taken_over = "The room was opened in another terminal."
        if self._app:
            self._app.leave(taken_over)
        async with self._turn:
            result: dict[str, object] = {"result": self._closed or taken_over}
            try:
                if self._latest is client and not self._closed:
                    # Textual keeps the running app in context variables.
                    work = asyncio.create_task(self._show(client), context=contextvars.Context())
                    result = await work
            finally:
                await client.close(result)
        gc.collect()  # An app is a large web of cycles, and nothing else would free it soon.

    async def close(self, farewell: str) -> None:
        self._closed = farewell
        if self._app:
            self._app.leave(farewell)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(3), self._turn:
                pass

    async def _show(self, client: Client) -> dict[str, object]:
        try:
            app = self._app = self._make_app(client)
            await app.show()
            if not app.failed:
                return {"result": app.farewell, **app.onward}
        except Exception:
            log.exception("The screen failed")
        finally:
            self._app = None
        text = (
            f"The screen hit a bug and was closed. The agents keep running.\n"
            f"  Details: {self._log_path}\n  Return:  control-room attach"
        )
        return {"error": text, "status": 1}
