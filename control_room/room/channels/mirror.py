"""Passes on to transports what they keep a copy of: open requests, threads and sessions."""

from __future__ import annotations

import json

from control_room.base.capped import drop_oldest
from control_room.base.text import visible
from control_room.model import Decision, Request
from control_room.model.events import (
    Event,
    Events,
    RequestOpened,
    RequestSettled,
    SessionCleared,
    ThreadWritten,
)
from control_room.model.turns import ThreadRecord
from control_room.relay.directory import Directory
from control_room.room.channels.index import ChannelIndex
from control_room.room.channels.runner import TransportRunner
from control_room.room.history.turns import TurnHistory
from control_room.room.linking.linked_rooms import LinkedRooms
from control_room.transports import Outcome, PermissionArgs, Transport

_PREVIEW = 200
_RECENT_TURNS = 1000


class Mirror:
    def __init__(
        self, index: ChannelIndex, requests: LinkedRooms, turns: TurnHistory, directory: Directory
    ) -> None:
        self._index = index
        self._requests = requests
        self._turns = turns
        self._directory = directory
        self._prompted: set[tuple[str, str]] = set()
        self._threads: dict[str, str] = {}
        """The backend's id for the thread of each recent turn."""

    def open(self, events: Events) -> None:
        """Start passing on requests and threads, and let turns resume a transport's sessions."""
        self._turns.session_sources.append(self.session)
        events.subscribe(self._follow)

    def _follow(self, event: Event) -> None:
        match event:
            case RequestOpened(request):
                for runner in self._index.runners.values():
                    self.prompt(runner, request)
            case RequestSettled(request, decision):
                for runner in self._index.runners.values():
                    self._settle(runner, request.id, decision)
            case ThreadWritten(record) if record.channel in self._index.runners:
                self._write(self._index.runners[record.channel], record)
            case SessionCleared(name):
                for runner in self._index.runners.values():
                    self._clear(runner, name)

    async def thread_of(self, channel: str, turn: str) -> str | None:
        if turn not in self._threads and (runner := self._index.runners.get(channel)):
            await self._turns.caught_up()
            await runner.caught_up()
        return self._threads.get(turn)

    async def session(self, channel: str, name: str) -> str | None:
        if (runner := self._index.runners.get(channel)) is None:
            return None
        await runner.caught_up()  # A reset may be on its way there.
        if runner.running is None or not runner.running.offers("read_thread_session"):
            return None
        return await runner.now(lambda transport: transport.read_thread_session(channel, name))

    def shows(self, runner: TransportRunner, agent: str) -> bool:
        members = self._directory.channels.get(runner.channel, ())
        setting = runner.settings.approvals
        return setting == "all" or (setting == "members" and agent in members)

    def prompt_all(self, runner: TransportRunner) -> None:
        """Send a new transport every open request."""
        for request in self._requests.pending():
            self.prompt(runner, request)

    def prompt_again(self, runner: TransportRunner) -> None:
        """Send a transport the open requests whose prompts its runner dropped."""
        for request in self._requests.pending():
            if (runner.channel, request.id) not in self._prompted:
                self.prompt(runner, request)

    def prompt(self, runner: TransportRunner, request: Request) -> None:
        async def work(transport: Transport) -> None:
            if self._requests.is_open(request.id):
                self._prompted.add((runner.channel, request.id))
                await transport.send_permission(_prompt(runner.channel, request))

        if self.shows(runner, request.agent):
            runner.later("send_permission", work)

    def _settle(self, runner: TransportRunner, id: str, decision: Decision) -> None:
        outcome = Outcome(
            channel=runner.channel,
            request_id=id,
            behavior=decision.behavior,
            by=decision.by,
            surface=decision.surface,
            reason=decision.message,
            input=decision.input,
        )

        async def work(transport: Transport) -> None:
            await transport.permission_settled(outcome)
            self._prompted.discard((runner.channel, id))

        if (runner.channel, id) in self._prompted:
            runner.later("send_permission", work)

    def _write(self, runner: TransportRunner, record: ThreadRecord) -> None:
        async def work(transport: Transport) -> None:
            for id in (await transport.write_thread(record)).sent:
                self._threads[record.thread_id or ""] = id
            drop_oldest(self._threads, _RECENT_TURNS)

        runner.later("write_thread", work)

    def _clear(self, runner: TransportRunner, name: str) -> None:
        runner.later("clear_thread_session", lambda t: t.clear_thread_session(runner.channel, name))


def _prompt(channel: str, request: Request) -> PermissionArgs:
    whole = visible(json.dumps(request.input, ensure_ascii=False)[: _PREVIEW + 1])
    return PermissionArgs(
        channel=channel,
        request_id=request.id,
        agent=request.agent,
        tool_name=request.tool,
        description=" ".join(
            filter(None, [f"{request.agent} wants to use {request.tool}.", request.why])
        ),
        input=request.input,
        input_preview=whole if len(whole) <= _PREVIEW else whole[: _PREVIEW - 1] + "…",
    )
