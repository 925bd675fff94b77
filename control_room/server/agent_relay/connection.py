"""One connection to the protocol socket: its framing, its heartbeat and its pace.

Frames are acted on in order. One that meets a full queue waits, with those behind it, for as long
as the recipient makes headway. Acknowledgements do not wait: they are what makes room.
"""

from __future__ import annotations

import asyncio
import contextlib
import logging
import time
from collections import deque
from collections.abc import Coroutine
from typing import Any, cast

from control_room.base.errors import RoomError
from control_room.relay.directory import Undeliverable
from control_room.relay.queues import QueueFull
from control_room.relay.rate_limit import RateLimitExceeded
from control_room.server.agent_relay import frames
from control_room.server.agent_relay.frames import BadFrame, Envelope, frame
from control_room.server.agent_relay.hub import Hub
from control_room.server.agent_relay.identity import Forbidden
from control_room.server.agent_relay.requests import HEARTBEAT, Requests
from control_room.server.agent_relay.session import Session
from control_room.server.callers import identify

log = logging.getLogger(__name__)

SILENCE = 30.0
SPACE_WAIT = 2.0
_FRAMES_A_TURN = 64
_MOST_BACKLOG = 16 << 20
_MOST_UNREAD = 8 << 20
_MOST_PENDING = 1000
_URGENT = ("ACK", "NACK", "PING", "PONG")


class Connection(asyncio.Protocol):
    def __init__(self, hub: Hub) -> None:
        self.session: Session | None = None
        self.stalled = False
        self.finished = False
        """The client has sent its last frame."""
        self._hub = hub
        self._loop = asyncio.get_running_loop()
        self._buffer = bytearray()
        self._backlog: deque[tuple[Envelope, int]] = deque()
        self._backlog_size = 0
        self._space_timer: asyncio.TimerHandle | None = None
        self._turn: asyncio.Handle | None = None
        self._pending: set[asyncio.Task[None]] = set()
        self._heard = time.monotonic()

    # asyncio's calls

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._transport.set_write_buffer_limits(high=1 << 20)
        caller = identify(transport.get_extra_info("socket"), self._hub.room.roster)
        self._requests = Requests(self._hub, self, caller)
        self._hub.closers.add(self.close)
        self._heartbeat = self._loop.call_later(HEARTBEAT, self._beat)

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        self._work()

    def eof_received(self) -> bool:
        self._finish()
        return True  # It may still be reading.

    def connection_lost(self, exc: Exception | None) -> None:
        self._hub.closers.discard(self.close)
        self._heartbeat.cancel()
        self._finish()

    def pause_writing(self) -> None:
        self.stalled = True
        self._loop.call_soon(self._pace)

    def resume_writing(self) -> None:
        self.stalled = False
        self._pace()

    # For the requests

    def write(self, data: bytes) -> None:
        if self._transport.is_closing():
            return
        self._transport.write(data)
        if self.stalled and self._transport.get_write_buffer_size() > _MOST_UNREAD:
            self._transport.abort()

    def error(
        self, code: str, message: str, request: Envelope | None = None, *, fatal: bool = False
    ) -> None:
        """An error has the id of the request that caused it."""
        payload = {"code": code, "message": message[:2000], "fatal": fatal}
        self.write(frame("ERROR", payload, request.id if request else None))
        if fatal:
            self.close()

    def later(self, work: Coroutine[Any, Any, None], request: Envelope) -> asyncio.Task[None]:
        """Finish a request without holding up the next."""

        async def attempt() -> None:
            try:
                await work
            except RoomError as error:
                self._refuse(error, request)

        def done(task: asyncio.Task[None]) -> None:
            work.close()
            self._pending.discard(task)
            self._work_soon()

        self._pending.add(task := self._hub.tasks.start(attempt()))
        task.add_done_callback(done)
        return task

    def evict(self) -> None:
        self.error("DUPLICATE_CONNECTION", "Another client connected under this name.", fatal=True)

    def close(self) -> None:
        self._leave()
        self._buffer.clear()
        if not self._transport.is_closing():
            self.write(frame("BYE", {}))
            self._transport.close()
            if self._transport.get_write_buffer_size():  # It may never read the rest.
                self._loop.call_later(HEARTBEAT, self._transport.abort)

    # Working through the frames

    def _work(self) -> None:
        """One turn, short enough that a flood does not hold up the panes or other clients."""
        try:
            for _ in range(_FRAMES_A_TURN):
                if not self._step():
                    break
            else:
                self._work_soon()
        except BadFrame as error:
            self.error("BAD_REQUEST", str(error), fatal=True)
        if self._turn or self._is_overloaded():
            self._transport.pause_reading()
        elif not self.finished:
            self._transport.resume_reading()
        else:
            self._leave()
            if not self._backlog and not self._pending:
                self._transport.close()

    def _work_soon(self) -> None:
        def turn() -> None:
            self._turn = None
            self._work()

        self._turn = self._turn or self._loop.call_soon(turn)

    def _is_overloaded(self) -> bool:
        return self._backlog_size > _MOST_BACKLOG or len(self._pending) >= _MOST_PENDING

    def _step(self) -> bool:
        """Whether there was anything to do."""
        if self._backlog and not self._space_timer and len(self._pending) < _MOST_PENDING:
            envelope, size = self._backlog[0]
            if self._act(envelope):
                self._backlog.popleft()
                self._backlog_size -= size
            return True
        if self._is_overloaded() or (taken := frames.take(self._buffer)) is None:
            return False
        self._heard = time.monotonic()
        if (self._backlog and taken[0].type not in _URGENT) or not self._act(taken[0]):
            self._backlog.append(taken)
            self._backlog_size += taken[1]
        return True

    def _act(self, envelope: Envelope) -> bool:
        """False if it has to wait for room in a queue."""
        try:
            self._requests.handle(envelope)
        except RoomError as error:
            if isinstance(error, QueueFull) and not self._hub.hopeless.issuperset(error.names):
                self._wait_for_space(error)
                return False
            self._refuse(error, envelope)
        except Exception as error:
            log.exception("A %s frame failed", envelope.type)
            self.error("INTERNAL", f"The room hit a bug ({error!r}).", envelope)
        return True

    def _refuse(self, error: RoomError, request: Envelope) -> None:
        code = "BAD_REQUEST"
        if isinstance(error, Undeliverable):
            code = "BUSY" if isinstance(error, QueueFull | RateLimitExceeded) else "NOT_FOUND"
        elif isinstance(error, Forbidden):
            code = "UNAUTHORIZED"
        self.error(code, str(error), request)

    def _wait_for_space(self, full: QueueFull) -> None:
        def go_on() -> None:
            self._hub.space_wanted.discard(go_on)
            if self._space_timer:
                self._space_timer.cancel()
            self._space_timer = None
            self._work_soon()

        def give_up() -> None:
            self._hub.hopeless.update(full.names)
            go_on()

        depth = self._hub.room.relay.open_messages.load(full.names[0])
        self.write(frame("BUSY", {"retry_after_ms": int(SPACE_WAIT * 1000), "queue_depth": depth}))
        self._hub.space_wanted.add(go_on)
        self._space_timer = self._loop.call_later(SPACE_WAIT, give_up)

    # Liveness

    def _beat(self) -> None:
        self._heartbeat = self._loop.call_later(HEARTBEAT, self._beat)
        expected = self.session or self._buffer or not (self._pending or self._backlog)
        if expected and not self._is_overloaded() and time.monotonic() - self._heard > SILENCE:
            self.error("TIMEOUT", f"No complete frame came for {SILENCE:g} s.")
            self.close()
        elif self.session:
            self.write(frame("PING", {"nonce": str(frames.now_ms())}))

    def _pace(self) -> None:
        if self.session:
            self.session.pace()

    def _finish(self) -> None:
        self.finished = True
        self._requests.stop_listening()
        self._work_soon()

    def _leave(self) -> None:
        if session := self.session:
            self.session = None
            with contextlib.suppress(RoomError):
                self._hub.disconnect(session, self)
