"""Keeps one channel's transport running, and passes it what waits, in order.

A fault stops the transport, and it is started again after a pause that doubles. Messages wait in
the relay meanwhile. Prompts and thread writes, which the room has elsewhere, wait in a queue here.
"""

from __future__ import annotations

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from control_room.base.background import Tasks, Wakeup, Warn
from control_room.base.errors import RoomError
from control_room.base.text import excerpt
from control_room.config.relay import ChannelSettings
from control_room.config.secrets import Secrets
from control_room.model import Message, TransportState, TransportStatus
from control_room.model.events import Events, TransportChanged
from control_room.model.meta import OutboundMeta
from control_room.relay.relay import Relay
from control_room.store.connection import StoreError
from control_room.store.store import Store
from control_room.transports import (
    CallbackMetadata,
    ChannelConfigError,
    Refused,
    ReplyArgs,
    Sent,
    Transport,
    TransportContext,
    TransportError,
    TryLater,
    registry,
)
from control_room.transports.pairing import Pairing

log = logging.getLogger(__name__)
T = TypeVar("T")

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 30.0
CALL_WAIT = 120.0
_STOP_WAIT = 5.0
_WRITE_TRIES = 3
MOST_WRITES = 2000


@dataclass
class _Write:
    work: Callable[[Transport], Awaitable[object]]
    tries: int = 0


class _StoredState:
    """One transport's own values among the room's stored facts."""

    def __init__(self, store: Store, prefix: str) -> None:
        self._store = store
        self._prefix = prefix

    async def get(self, key: str, default: Any = None) -> Any:
        return await self._store.fact(self._prefix + key, default)

    async def set(self, key: str, value: object) -> None:
        await self._store.set_fact(self._prefix + key, value)


class TransportRunner:
    def __init__(
        self,
        channel: str,
        settings: ChannelSettings,
        relay: Relay,
        store: Store,
        events: Events,
        secrets: Secrets,
        warn: Warn,
        take_callback: Callable[[str, str, CallbackMetadata, str], Awaitable[None]],
        make_context: Callable[[TransportRunner, Transport, Tasks], TransportContext],
        resend_requests: Callable[[TransportRunner], None],
    ) -> None:
        self.channel = channel
        self.settings = settings
        self.kind = settings.transport or ""
        self.status = TransportStatus(channel=channel, transport=self.kind, state="starting")
        self.running: Transport | None = None
        self.tried = asyncio.Event()
        """Set once the first start has gone one way or the other."""
        self.state = _StoredState(store, f"transport:{self.kind}:{channel}:")
        self.pairing = Pairing(channel, self.state, partial(self.warn, "pairing"))
        self._relay = relay
        self._store = store
        self._events = events
        self._secrets = secrets
        self._warn = warn
        self._take_callback = take_callback
        self._make_context = make_context
        self._resend_requests = resend_requests
        self._remark = ""
        self._topics: set[str] = set()
        self._transport: Transport | None = None
        self._writes: deque[_Write] = deque()
        self._dropped = 0
        """How many writes were dropped since the queue was last empty."""
        self._wakeup = Wakeup()
        self._fault: Exception | None = None
        self._pause = FIRST_PAUSE
        self._task: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._task = asyncio.create_task(self._keep_running())

    async def close(self) -> None:
        if self._task:
            await self.caught_up(1.0)
            self._task.cancel()
            await asyncio.wait([self._task])
        self._warn(f"#{self.channel}", None)
        self.pairing.close()
        for topic in list(self._topics):
            self.warn(topic, None)

    def warn(self, topic: str, text: str | None) -> None:
        self._topics.add(topic)
        text = text and self._secrets.scrub(f"#{self.channel}: {text}")
        self._warn(f"#{self.channel} {topic}", text)

    def wake(self) -> None:
        if self.status.state != "up":
            self._explain_wait(f"#{self.channel} is {self.status.state}: {self.status.detail}")
        self._wakeup.wake()

    def remark(self, text: str) -> None:
        """Show these words beside the transport's state while it is up."""
        self._remark = excerpt(self._secrets.scrub(text), 200)
        self.wake()

    def fail(self, error: Exception) -> None:
        self._fault = self._fault or error
        self._wakeup.wake()

    def later(self, method: str, work: Callable[[Transport], Awaitable[object]]) -> None:
        """Do this after the earlier writes, if the transport has that method."""

        async def if_offered(transport: Transport) -> None:
            if transport.offers(method):
                await work(transport)

        self._writes.append(_Write(if_offered))
        if len(self._writes) > MOST_WRITES:
            self._writes.popleft()
            self._dropped += 1
            self.warn("dropped", f"Over {MOST_WRITES:,} writes wait, so the oldest are dropped.")
        self._wakeup.wake()

    async def caught_up(self, timeout: float = 5.0) -> None:
        """Wait for the writes so far, unless the transport is known to be down."""
        done = Wakeup()

        async def wake(transport: Transport) -> None:
            done.wake()

        if self.status.state in ("starting", "up") and not (self._task and self._task.done()):
            self.later("start", wake)
            await done.wait(timeout)

    def check(self) -> None:
        if self.status.state == "misconfigured":
            raise ChannelConfigError(f"#{self.channel} is misconfigured: {self.status.detail}")

    async def now(self, work: Callable[[Transport], Awaitable[T]]) -> T:
        """Call the transport at once, and return the result. Raise TransportError or StoreError."""
        self.check()
        if self.running is None:
            raise TransportError(f"#{self.channel} is {self.status.state}. {self.status.detail}")
        try:
            async with asyncio.timeout(CALL_WAIT):
                return await work(self.running)
        except Exception as error:
            kinds = (ChannelConfigError, Refused, TryLater, StoreError)
            kind = next((k for k in kinds if isinstance(error, k)), TransportError)
            raise kind(self.explain(error)) from None

    def explain(self, error: Exception) -> str:
        """Return an error as text without secrets, since a library's error can hold a token."""
        text = str(error) if isinstance(error, RoomError) else f"{type(error).__name__}: {error}"
        if isinstance(error, TimeoutError):
            text = "The backend did not answer in time."
        return excerpt(self._secrets.scrub(text), 400)

    # Running

    async def _keep_running(self) -> None:
        while True:
            tasks, self._fault = Tasks(), None
            try:
                await self._run(tasks)
            except Exception as error:
                wrong = isinstance(error, ChannelConfigError)
                self._show("misconfigured" if wrong else "down", self.explain(error))
            finally:
                self.running = None
                await self._stop(tasks)
            await asyncio.sleep(self._pause)
            self._pause = min(self._pause * 2, LONGEST_PAUSE)

    async def _run(self, tasks: Tasks) -> None:
        if self._transport is None:
            options = self.settings.options
            self._transport = await asyncio.to_thread(registry.create, self.kind, options)
        transport = self._transport
        async with asyncio.timeout(CALL_WAIT):
            await transport.start(self._make_context(self, transport, tasks))
        self.running = transport
        began = asyncio.get_running_loop().time()
        while self._fault is None:
            try:
                busy = await self._send_next(transport)
            except TryLater as error:
                self._show("up", self._remark)
                self._explain_wait(self.explain(error))
                await asyncio.sleep(error.seconds)
                continue
            except StoreError as error:  # No fault of the transport, so that keeps running.
                self._explain_wait(self.explain(error))
                await asyncio.sleep(FIRST_PAUSE)
                await self._store.retry_until_stored(self._store.try_writing)
                continue
            self._show("up", self._remark)
            if not busy:
                await self._wakeup.wait()
            if busy or asyncio.get_running_loop().time() - began > LONGEST_PAUSE:
                self._pause = FIRST_PAUSE  # A start alone proves little: the next call may fail.
        raise self._fault

    async def _stop(self, tasks: Tasks) -> None:
        try:
            async with asyncio.timeout(_STOP_WAIT):
                await tasks.close()
                if self._transport:
                    await self._transport.stop()
        except Exception as error:
            log.warning("#%s did not stop cleanly: %s", self.channel, self.explain(error))

    async def _send_next(self, transport: Transport) -> bool:
        """Send one queued write or message. Return False if there was none."""
        async with asyncio.timeout(CALL_WAIT):
            if self._writes:
                await self._do(transport, self._writes.popleft())
            elif self._dropped:
                self._report_dropped()
            elif queued := self._queued():
                await self._send(transport, queued[0])
            else:
                return False
        return True

    def _report_dropped(self) -> None:
        self.warn(
            "dropped",
            f"{self._dropped:,} request prompts and thread records were dropped while it was down. "
            "Open requests were sent again, and no message was lost.",
        )
        self._dropped = 0
        self._resend_requests(self)

    async def _do(self, transport: Transport, write: _Write) -> None:
        try:
            await write.work(transport)
        except Refused as error:
            log.warning("#%s refused a write: %s", self.channel, self.explain(error))
        except BaseException as error:
            # One that fails on a transport that starts well must not hold up the mail for ever.
            if not isinstance(error, TryLater):
                write.tries += 1
            if write.tries < _WRITE_TRIES:
                self._writes.appendleft(write)
            else:
                log.warning("#%s gave up a write after %d tries", self.channel, write.tries)
            raise

    async def _send(self, transport: Transport, message: Message) -> None:
        relay = self._relay
        message = replace(message, status="delivering", reason=None, attempts=message.attempts + 1)
        try:
            await relay.open_messages.save([message])
            sent = await self._pass_to(transport, message)
        except Refused as error:
            if relay.open_messages.get(message.id):
                relay.fail([message], self.explain(error))
        except BaseException:
            if relay.open_messages.get(message.id):
                relay.open_messages.gather([relay.holds.apply(message, reviewed=True)])
            raise
        else:
            meta = replace(message.meta, sent=list(sent.sent))
            if sent.left_out:
                left_out = self.explain(Refused(sent.left_out))
                meta = replace(meta, left_out=left_out)
                relay.note(message.sender, f"Message {message.id} left only in part. {left_out}")
            relay.open_messages.change([message], status="delivered", meta=meta)

    async def _pass_to(self, transport: Transport, message: Message) -> Sent:
        outbound = message.meta.outbound or OutboundMeta()
        if outbound.callback:
            callback = msgspec.convert(outbound.callback, CallbackMetadata)
            if transport.offers("write_callback"):
                return await transport.write_callback(message.body, callback, message.id)
            await self._take_callback(self.channel, message.body, callback, message.id)
            return Sent(())
        textless = outbound.textless and message.original is None
        args = ReplyArgs(
            channel=self.channel,
            id=message.id,
            sender=message.sender,
            text="" if textless else message.body,
            files=tuple(outbound.files or ()),
            reply_to=outbound.quote or None,
            thread=message.thread,
            meta=outbound.meta or {},
        )
        return await transport.reply(args)

    def _queued(self) -> list[Message]:
        """Return the queued messages in order of arrival, whatever attempts have failed."""
        waiting = self._relay.open_messages.waiting(f"#{self.channel}")
        return [message for message in waiting if message.status == "queued"]

    def _explain_wait(self, why: str) -> None:
        self._relay.open_messages.explain({m.id: why.rstrip(": .") for m in self._queued()})

    def _show(self, state: TransportState, detail: str) -> None:
        self.tried.set()
        if (status := replace(self.status, state=state, detail=detail)) != self.status:
            self.status = status
            self._events.emit(TransportChanged(status))
            trouble = f"#{self.channel} is {state}: {detail}"
            self._warn(f"#{self.channel}", None if state == "up" else trouble)
        if state != "up":
            self.wake()
