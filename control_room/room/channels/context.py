"""The room as one transport sees it, from a start to the stop that follows."""

from __future__ import annotations

from collections.abc import AsyncIterator, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any

from control_room.base.background import Tasks
from control_room.base.errors import RoomError
from control_room.base.text import excerpt
from control_room.room.operator.local import Operator
from control_room.store.store import Store
from control_room.transports import InboundMessage, Refused, Transport, Verdict
from control_room.transports.attachments import Staging

if TYPE_CHECKING:
    from control_room.compose import Room
    from control_room.room.channels.runner import TransportRunner


class Facts:
    def __init__(self, store: Store, link: TransportRunner) -> None:
        self._store = store
        self._prefix = f"transport:{link.kind}:{link.channel}:"

    async def get(self, key: str, default: Any = None) -> Any:
        return await self._store.fact(self._prefix + key, default)

    async def set(self, key: str, value: object) -> None:
        await self._store.set_fact(self._prefix + key, value)


class Context:
    def __init__(self, room: Room, link: TransportRunner) -> None:
        self.channel = link.channel
        self.state = Facts(room.store, link)
        self.pairing = link.pairing
        self.warn = link.warn
        self.tasks = Tasks()
        self.transport: Transport | None = None
        self._room = room
        self._link = link

    @property
    def http_url(self) -> str | None:
        return self._room.transports.http_url

    def members(self) -> tuple[str, ...]:
        return self._room.relay.directory.members(self.channel)

    def oversees(self, name: str) -> bool:
        return self._room.transports.mirror.shows(self._link, name)

    async def emit(self, message: InboundMessage, key: str | None = None) -> bool:
        link, inlet = self._link, self._room.transports.inlet
        if key and await self.has_taken(key):
            return False
        staged = None
        if self.transport and message.attachments:
            await self._room.store.try_writing()  # Else each try would fetch the files anew.
            staging = Staging(self._room.paths.attachments)
            staged = await staging.save_all(message.attachments, self.transport.fetch, link.explain)
        return bool(await inlet.take(self.channel, link.kind, message, key, staged))

    async def has_taken(self, key: str) -> bool:
        return await self._room.transports.inlet.has(self.channel, self._link.kind, key)

    async def emit_verdict(self, verdict: Verdict) -> None:
        operator, id = self.operator(verdict.by), verdict.request_id
        try:
            request = await self._room.broker.find(id)
            if not self.oversees(request.agent):
                raise RoomError(f"Request {id} is not for #{self.channel}: see its `approvals`.")
            if verdict.behavior == "allow":
                await operator.approve(id, verdict.input)
            else:
                await operator.deny(id, verdict.reason)
        except RoomError as error:
            raise Refused(str(error)) from None

    async def stage(self, filename: str, chunks: AsyncIterator[bytes]) -> Path:
        return await Staging(self._room.paths.attachments).save(filename, chunks)

    def run(self, work: Coroutine[Any, Any, object]) -> None:
        async def watched() -> None:
            try:
                await work
            except Exception as error:
                self.fail(error)

        # Closed by hand, since a task that is cancelled at once never gets to await it.
        self.tasks.start(watched()).add_done_callback(lambda _: work.close())

    def fail(self, error: Exception) -> None:
        self._link.fail(error)

    def remark(self, text: str) -> None:
        self._link.remark = excerpt(self._room.transports.secrets.scrub(text), 200)
        self._link.poke()

    def operator(self, who: str) -> Operator:
        return Operator(self._room, f"{self._link.kind} #{self.channel}: {excerpt(who)}")

    def hang_up(self, grant: str) -> None:
        self._room.tokens.on_revoked(grant)
