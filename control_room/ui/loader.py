"""Loads the terminal UI at the first attach, so that a room nobody looks at never imports it."""

from __future__ import annotations

import asyncio
import gc
import importlib
import os
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from control_room.room.alerts.triggers import AlertTriggers
from control_room.room.history.absence import Absence
from control_room.room.operator.dispatcher import LocalOperator
from control_room.room.operator.saved_view import SavedView

if TYPE_CHECKING:
    from control_room.ui.display.session import Display

_PALETTE_NAMES = (
    "CommandListItem", "CommandPalette", "DiscoveryHit", "Hit", "Hits", "Provider",
    "SimpleProvider",
)  # fmt: skip


class DisplayLoader:
    """Passes each terminal that attaches to the display, which it builds on first use."""

    def __init__(
        self,
        make_operator: Callable[[], LocalOperator],
        view: SavedView,
        alerts: AlertTriggers,
        absence: Absence,
        log: Path,
    ) -> None:
        self._make_operator = make_operator
        self._view = view
        self._alerts = alerts
        self._absence = absence
        self._log = log
        self._display: Display | None = None

    async def load(self) -> None:
        """Import the UI, unless that has been done. An attach does this too."""
        if self._display is None:
            await asyncio.to_thread(_load_ui)

    async def attach(self, connection: socket.socket, fds: list[int], env: dict[str, str]) -> None:
        """Show the room on the terminal in `fds[0]`, until it detaches."""
        for spare in fds[1:]:
            os.close(spare)
        if not fds:
            connection.close()
            return
        await self.load()
        from control_room.ui.app import RoomApp
        from control_room.ui.display.session import Display

        if self._display is None:
            operator = self._make_operator()
            self._display = Display(
                lambda client: RoomApp(client, operator, self._view, self._alerts, self._absence),
                self._log,
            )
        await self._display.serve(connection, fds[0], env)

    async def close(self) -> None:
        if self._display:
            await self._display.close("The room has stopped.")


def _load_ui() -> None:
    """Import the UI with the collector off, and freeze it, since modules never become garbage."""
    _leave_out_textuals_palette()
    gc.disable()
    try:
        importlib.import_module("control_room.ui.app")
    finally:
        gc.freeze()
        gc.enable()


def _leave_out_textuals_palette() -> None:
    """Give Textual an empty command palette. It is off, yet a fifth of Textual's time to import."""
    palette = ModuleType("textual.command")
    vars(palette).update(dict.fromkeys(_PALETTE_NAMES, object))
    sys.modules.setdefault(palette.__name__, palette)
