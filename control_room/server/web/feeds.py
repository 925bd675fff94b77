"""Serves the two streams that a page follows: the room, and one pane.

A feed says how things stand now, and again whenever that changes. So a page that comes late or
reconnects needs no replay, and a slow one only skips states.
"""

from __future__ import annotations

import asyncio
import json
from collections import Counter
from collections.abc import Mapping

from aiohttp import web

from control_room.base.background import Wakeup
from control_room.model import Json, Request
from control_room.model.events import Event, MessageChanged, TaskChanged, TurnChanged
from control_room.room.operator.state import LiveState
from control_room.server.web import cards, screens, views
from control_room.server.web.decided import Decided
from control_room.terminal.pane import Pane
from control_room.transports import sse

HEARTBEAT = 10.0
"""A page that hears nothing for much longer says that it is offline."""
_SLOWEST_LINK = 20_000
"""In bytes a second."""


class Feed:
    GAP = 0.05
    """The least time between two updates, so that a flood costs few of them."""

    def __init__(self) -> None:
        self.wakeup = Wakeup()
        self._ended = False

    def end(self) -> None:
        self._ended = True
        self.wakeup.wake()

    async def snapshot(self) -> Json:
        raise NotImplementedError

    async def serve(self, request: web.BaseRequest, headers: Mapping[str, str]) -> object:
        """Send a line of JSON for each update, and an empty line as a heartbeat."""
        response = web.StreamResponse(headers={**headers, **sse.HEADERS})
        last = ""
        woken = True
        try:
            await response.prepare(request)
            while not self._ended:
                line = await asyncio.to_thread(json.dumps, await self.snapshot())
                if line != last or not woken:
                    data = b"" if line == last else line.encode()
                    async with asyncio.timeout(sse.WRITE_WAIT + len(data) / _SLOWEST_LINK):
                        await response.write(data + b"\n")
                last = line
                await asyncio.sleep(self.GAP)
                woken = await self.wakeup.wait(HEARTBEAT)
        except (TimeoutError, ConnectionError):
            if request.transport:
                request.transport.abort()
        return response


class RoomFeed(Feed):
    def __init__(self, room: LiveState, decided: Decided) -> None:
        super().__init__()
        self._room = room
        self._sent: dict[str, Request] = {}
        self._decided = decided
        self._changes: Counter[str] = Counter()

    def follow(self, event: Event) -> None:
        if isinstance(event, MessageChanged | TaskChanged | TurnChanged):
            self._changes[type(event).__name__] += 1
        self.wakeup.wake()

    async def snapshot(self) -> Json:
        """Return the room's state. A card is sent when it is first listed, or has gone stale."""
        state, pending = views.room_state(self._room), self._room.pending()
        state |= {"decided": list(self._decided.latest), "changes": self._changes.total()}
        new = [request for request in pending if self._sent.get(request.id) is not request]
        self._sent = {request.id: request for request in pending}
        made = await asyncio.to_thread(lambda: [cards.card_json(r) for r in new])
        return state | {"cards": made}


class PaneFeed(Feed):
    GAP = 0.15

    def __init__(self, pane: Pane) -> None:
        super().__init__()
        self._emulator = pane.emulator

    async def snapshot(self) -> Json:
        if (emulator := self._emulator).closed:
            self.end()
            return {"closed": True}
        look, size = emulator.appearance, emulator.size
        rows = await asyncio.to_thread(screens.runs, emulator.styled())
        return {"size": size, "ink": look.foreground, "paper": look.background, "rows": rows}
