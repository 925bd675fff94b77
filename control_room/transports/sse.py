"""Serves server-sent events, and keeps the latest so that a client can catch up.

A subscriber is only a place in that one memory, so a slow one costs nothing: it is dropped when
its place is forgotten, or when a write to it stalls. Ids hold an epoch, by which a client that
comes back after a restart, or too late, is sent `reset` instead of a stream with a hole in it.
"""

from __future__ import annotations

import asyncio
import secrets
from collections import deque
from collections.abc import Iterable

import msgspec
from aiohttp import web

from control_room.base.background import Wakeup

MOST_FRAMES = 1000
MOST_BYTES = 8 << 20
WRITE_WAIT = 10.0
_HEARTBEAT = 25.0
HEADERS = {
    "Content-Type": "text/event-stream",
    "Cache-Control": "no-store",
    "X-Accel-Buffering": "no",
}
"""Proxies pass such an answer on at once, where they would collect any other."""


def frame(event: str, data: object) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (event.encode(), msgspec.json.encode(data))


class Stream:
    def __init__(self, *, keeps_unheard: bool = False) -> None:
        """Start empty.

        With `keeps_unheard`, a new subscriber starts at what nobody was sent yet.
        """
        self._keeps_unheard = keeps_unheard
        self._epoch = secrets.token_hex(4)
        self._frames: deque[bytes] = deque()
        self._bytes = self._first = self._heard = 0
        self._bells: set[Wakeup] = set()
        self._closed = False

    @property
    def subscribers(self) -> int:
        return len(self._bells)

    @property
    def _end(self) -> int:
        return self._first + len(self._frames)

    def publish(self, event: str, data: object) -> None:
        numbered = f"id: {self._epoch}-{self._end + 1}\n".encode()
        self._frames.append(frame(event, data)[:-1] + numbered + b"\n")
        self._bytes += len(self._frames[-1])
        while len(self._frames) > MOST_FRAMES or (
            self._bytes > MOST_BYTES and len(self._frames) > 1
        ):
            self._bytes -= len(self._frames.popleft())
            self._first += 1
        for wakeup in self._bells:
            wakeup.wake()

    def close(self) -> None:
        self._closed = True
        self.publish("close", {})

    async def serve(
        self, request: web.BaseRequest, present: Iterable[bytes] = ()
    ) -> web.StreamResponse:
        """Stream events to one client. `present` are frames that say how things stand now."""
        place, opening = self._opening(request.headers.get("Last-Event-ID"))
        data = opening + b"".join(present)
        response = web.StreamResponse(headers=HEADERS)
        self._bells.add(wakeup := Wakeup())
        try:
            await response.prepare(request)
            while True:
                async with asyncio.timeout(WRITE_WAIT):
                    await response.write(data)
                self._heard = max(self._heard, place)
                while place == self._end and not self._closed and await wakeup.wait(_HEARTBEAT):
                    pass
                if place < self._first or (self._closed and place == self._end):
                    break
                if place == self._end:
                    data = b": still here\n\n"
                else:
                    data, place = self._frames[place - self._first], place + 1
        except (TimeoutError, ConnectionError):
            if request.transport:
                request.transport.abort()
        finally:
            self._bells.discard(wakeup)
        return response

    def _opening(self, last: str | None) -> tuple[int, bytes]:
        place = max(self._heard, self._first) if self._keeps_unheard else self._end
        reset = b""
        if last:
            epoch, _, number = last.partition("-")
            known = epoch == self._epoch and number.isdecimal() and len(number) < 16
            if known and self._first <= int(number) <= self._end:
                place = int(number)
            else:
                reset = frame("reset", {})
        # The bare id gives a client that hears nothing a place to come back to.
        return place, f": connected\nid: {self._epoch}-{place}\n\n".encode() + reset
