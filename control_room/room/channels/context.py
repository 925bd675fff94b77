"""Gives one transport its access to the room, from a start to the stop that follows."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Coroutine
from pathlib import Path
from typing import Any

from control_room.actions.action import Operator
from control_room.actions.subjects.requests import Approve, Deny
from control_room.base.background import Tasks
from control_room.base.errors import RoomError
from control_room.base.text import excerpt
from control_room.relay.directory import Directory
from control_room.room.channels.inbound import Inbound
from control_room.room.channels.mirror import Mirror
from control_room.room.channels.runner import TransportRunner
from control_room.room.channels.transport_operator import TransportOperator
from control_room.transports import InboundMessage, Refused, Transport, Verdict


class Context:
    """The `TransportContext` of one run of a transport. `tasks` end when that run does."""

    def __init__(
        self,
        runner: TransportRunner,
        transport: Transport,
        tasks: Tasks,
        *,
        inbound: Inbound,
        mirror: Mirror,
        directory: Directory,
        http_url: Callable[[], str | None],
        make_operator: Callable[[str, str, Callable[[str], bool] | None], Operator],
        hang_up: Callable[[str], None],
    ) -> None:
        self.channel = runner.channel
        self.state = runner.state
        self.pairing = runner.pairing
        self.warn = runner.warn
        self.fail = runner.fail
        self.remark = runner.remark
        self._runner = runner
        self._transport = transport
        self._tasks = tasks
        self._inbound = inbound
        self._mirror = mirror
        self._directory = directory
        self._http_url = http_url
        self._make_operator = make_operator
        self._hang_up = hang_up

    @property
    def http_url(self) -> str | None:
        return self._http_url()

    def members(self) -> tuple[str, ...]:
        return self._directory.members(self.channel)

    def oversees(self, name: str) -> bool:
        return self._mirror.shows(self._runner, name)

    async def emit(self, message: InboundMessage, key: str | None = None) -> bool:
        return await self._inbound.from_transport(self._runner, self._transport, message, key)

    async def has_taken(self, key: str) -> bool:
        return await self._inbound.has(self.channel, self._runner.kind, key)

    async def emit_verdict(self, verdict: Verdict) -> None:
        operator, id = self.operator(verdict.by), verdict.request_id
        try:
            if verdict.behavior == "allow":
                await operator.do(Approve(id, verdict.input))
            else:
                await operator.do(Deny(id, verdict.reason))
        except RoomError as error:
            raise Refused(str(error)) from None

    async def stage(self, filename: str, chunks: AsyncIterator[bytes]) -> Path:
        return await self._inbound.stage(filename, chunks)

    def run(self, work: Coroutine[Any, Any, object]) -> None:
        async def watched() -> None:
            try:
                await work
            except Exception as error:
                self.fail(error)

        # Closed by hand, since a task that is cancelled at once never gets to await it.
        self._tasks.start(watched()).add_done_callback(lambda _: work.close())

    def operator(self, who: str) -> TransportOperator:
        surface = f"{self._runner.kind} #{self.channel}: {excerpt(who)}"
        within_approvals = self._make_operator(surface, self.channel, self.oversees)
        unlimited = self._make_operator(surface, self.channel, None)
        return TransportOperator(within_approvals, unlimited, self._tasks)

    def hang_up(self, grant: str) -> None:
        self._hang_up(grant)
