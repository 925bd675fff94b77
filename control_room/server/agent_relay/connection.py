"""Runs one connection to the protocol socket: its framing, heartbeat and flow control.

Frames are acted on in order. One that meets a full queue waits, with those behind it, for as long
as the recipient makes progress. Acknowledgements do not wait, since they are what frees space.
"""

from __future__ import annotations

import asyncio
import contextlib
import logging
import time
from collections import deque
from collections.abc import Coroutine
from typing import Any, cast

from control_room.base.background import Tasks
from control_room.base.errors import RoomError
from control_room.relay.directory import Undeliverable
from control_room.relay.queues import QueueFull
from control_room.relay.rate_limit import RateLimitExceeded
from control_room.server.agent_relay import frames
from control_room.server.agent_relay.backpressure import Backpressure
from control_room.server.agent_relay.frames import HEARTBEAT, BadFrame, Envelope, frame
from control_room.server.agent_relay.identity import Forbidden, Identities
from control_room.server.agent_relay.peer import Handler, Peer
from control_room.server.agent_relay.session import Session, Sessions

log = logging.getLogger(__name__)

SILENCE = 30.0
SPACE_WAIT = 2.0
_BATCH_SIZE = 64
_MOST_BACKLOG = 16 << 20
_MOST_UNREAD = 8 << 20
_MOST_PENDING = 1000
_URGENT = ("ACK", "NACK", "PING", "PONG")


class Connection(asyncio.Protocol):
    """Reads a client's frames, and gives each to `handle`. It is in `registry` while it is open."""

    def __init__(
        self,
        handle: Handler,
        identities: Identities,
        sessions: Sessions,
        backpressure: Backpressure,
        tasks: Tasks,
        registry: set[Connection],
    ) -> None:
        self.session: Session | None = None
        self.stalled = False
        self.finished = False
        """Whether the client has sent its last frame."""
        self._handle = handle
        self._identities = identities
        self._sessions = sessions
        self._backpressure = backpressure
        self._tasks = tasks
        self._registry = registry
        self._loop = asyncio.get_running_loop()
        self._buffer = bytearray()
        self._backlog: deque[tuple[Envelope, int]] = deque()
        self._backlog_size = 0
        self._space_timer: asyncio.TimerHandle | None = None
        self._next_batch: asyncio.Handle | None = None
        self._pending: set[asyncio.Task[None]] = set()
        self._last_frame_at = time.monotonic()

    # asyncio's calls

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._transport.set_write_buffer_limits(high=1 << 20)
        caller = self._identities.caller(transport.get_extra_info("socket"))
        self._peer = Peer(self, caller, self._identities)
        self._registry.add(self)
        self._heartbeat = self._loop.call_later(HEARTBEAT, self._send_heartbeat)

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        self._work()

    def eof_received(self) -> bool:
        self._finish()
        return True  # It may still be reading.

    def connection_lost(self, exc: Exception | None) -> None:
        self._registry.discard(self)
        self._heartbeat.cancel()
        self._finish()

    def pause_writing(self) -> None:
        self.stalled = True
        self._loop.call_soon(self._update_flow)

    def resume_writing(self) -> None:
        self.stalled = False
        self._update_flow()

    # For the handlers

    def write(self, data: bytes) -> None:
        if self._transport.is_closing():
            return
        self._transport.write(data)
        if self.stalled and self._transport.get_write_buffer_size() > _MOST_UNREAD:
            self._transport.abort()

    def error(
        self, code: str, message: str, request: Envelope | None = None, *, fatal: bool = False
    ) -> None:
        """Write an ERROR frame, with the id of the request that caused it."""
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

        task = self._tasks.start(attempt())
        self._pending.add(task)
        task.add_done_callback(done)
        return task

    def evict(self) -> None:
        self.error("DUPLICATE_CONNECTION", "Another client connected under this name.", fatal=True)

    def close(self) -> None:
        self._leave_session()
        self._buffer.clear()
        if not self._transport.is_closing():
            self.write(frame("BYE", {}))
            self._transport.close()
            if self._transport.get_write_buffer_size():  # It may never read the rest.
                self._loop.call_later(HEARTBEAT, self._transport.abort)

    # Working through the frames

    def _work(self) -> None:
        """Handle a batch of frames, few enough that a flood holds up no pane or other client."""
        try:
            for _ in range(_BATCH_SIZE):
                if not self._next_frame():
                    break
            else:
                self._work_soon()
        except BadFrame as error:
            self.error("BAD_REQUEST", str(error), fatal=True)
        if self._next_batch or self._is_overloaded():
            self._transport.pause_reading()
        elif not self.finished:
            self._transport.resume_reading()
        else:
            self._leave_session()
            if not self._backlog and not self._pending:
                self._transport.close()

    def _work_soon(self) -> None:
        def run_batch() -> None:
            self._next_batch = None
            self._work()

        if self._next_batch is None:
            self._next_batch = self._loop.call_soon(run_batch)

    def _is_overloaded(self) -> bool:
        return self._backlog_size > _MOST_BACKLOG or len(self._pending) >= _MOST_PENDING

    def _next_frame(self) -> bool:
        """Handle or queue one frame. Return False if there was none to take."""
        if self._backlog and not self._space_timer and len(self._pending) < _MOST_PENDING:
            envelope, size = self._backlog[0]
            if self._try_frame(envelope):
                self._backlog.popleft()
                self._backlog_size -= size
            return True
        taken = None if self._is_overloaded() else frames.take(self._buffer)
        if taken is None:
            return False
        envelope, size = taken
        self._last_frame_at = time.monotonic()
        must_queue = self._backlog and envelope.type not in _URGENT
        if must_queue or not self._try_frame(envelope):
            self._backlog.append(taken)
            self._backlog_size += size
        return True

    def _try_frame(self, envelope: Envelope) -> bool:
        """Handle a frame. Return False if it has to wait for space in a queue."""
        try:
            self._handle(self._peer, envelope)
        except RoomError as error:
            if isinstance(error, QueueFull) and self._backpressure.is_worth_waiting(error):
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
        def resume() -> None:
            self._backpressure.waiters.discard(resume)
            if self._space_timer:
                self._space_timer.cancel()
            self._space_timer = None
            self._work_soon()

        def time_out() -> None:
            self._backpressure.timed_out(full)
            resume()

        depth = self._backpressure.depth(full)
        self.write(frame("BUSY", {"retry_after_ms": int(SPACE_WAIT * 1000), "queue_depth": depth}))
        self._backpressure.waiters.add(resume)
        self._space_timer = self._loop.call_later(SPACE_WAIT, time_out)

    # Liveness

    def _send_heartbeat(self) -> None:
        self._heartbeat = self._loop.call_later(HEARTBEAT, self._send_heartbeat)
        expected = self.session or self._buffer or not (self._pending or self._backlog)
        if (
            expected
            and not self._is_overloaded()
            and time.monotonic() - self._last_frame_at > SILENCE
        ):
            self.error("TIMEOUT", f"No complete frame came for {SILENCE:g} s.")
            self.close()
        elif self.session:
            self.write(frame("PING", {"nonce": str(frames.now_ms())}))

    def _update_flow(self) -> None:
        if self.session:
            self.session.update_flow()

    def _finish(self) -> None:
        self.finished = True
        self._peer.stop_awaiting()
        self._work_soon()

    def _leave_session(self) -> None:
        if session := self.session:
            self.session = None
            with contextlib.suppress(RoomError):
                self._sessions.disconnect(session, self)
