"""Passes on to transports what they keep a copy of: open requests, threads and sessions."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING

from control_room.base.text import visible
from control_room.model import Decision, Request
from control_room.model.events import (
    Event,
    RequestOpened,
    RequestSettled,
    SessionCleared,
    ThreadWritten,
)
from control_room.model.turns import ThreadRecord
from control_room.transports import Outcome, PermissionArgs, Transport

if TYPE_CHECKING:
    from control_room.compose import Room
    from control_room.room.channels.runner import TransportRunner

_PREVIEW = 200
_RECENT_TURNS = 1000


class Mirror:
    def __init__(self, room: Room, links: Mapping[str, TransportRunner]) -> None:
        self._room = room
        self._links = links
        self._prompted: set[tuple[str, str]] = set()
        self._threads: dict[str, str] = {}
        """The backend's id for the thread of each recent turn."""

    def follow(self, event: Event) -> None:
        match event:
            case RequestOpened(request):
                for link in self._links.values():
                    self.prompt(link, request)
            case RequestSettled(request, decision):
                for link in self._links.values():
                    self._settle(link, request.id, decision)
            case ThreadWritten(record) if record.channel in self._links:
                self._write(self._links[record.channel], record)
            case SessionCleared(name):
                for link in self._links.values():
                    self._clear(link, name)

    async def thread_of(self, channel: str, turn: str) -> str | None:
        if turn not in self._threads and (link := self._links.get(channel)):
            await self._room.journal.caught_up()
            await link.caught_up()
        return self._threads.get(turn)

    async def session(self, channel: str, name: str) -> str | None:
        if (link := self._links.get(channel)) is None:
            return None
        await link.caught_up()  # A reset may be on its way there.
        if link.running is None or not link.running.offers("read_thread_session"):
            return None
        return await link.now(lambda transport: transport.read_thread_session(channel, name))

    def shows(self, link: TransportRunner, agent: str) -> bool:
        members = self._room.relay.directory.channels.get(link.channel, ())
        setting = link.settings.approvals
        return setting == "all" or (setting == "members" and agent in members)

    def prompt(self, link: TransportRunner, request: Request) -> None:
        async def work(transport: Transport) -> None:
            if self._room.broker.is_open(request.id):
                self._prompted.add((link.channel, request.id))
                await transport.send_permission(_prompt(link.channel, request))

        if self.shows(link, request.agent):
            link.later("send_permission", work)

    def _settle(self, link: TransportRunner, id: str, decision: Decision) -> None:
        outcome = Outcome(
            channel=link.channel,
            request_id=id,
            behavior=decision.behavior,
            by=decision.by,
            surface=decision.surface,
            reason=decision.message,
            input=decision.input,
        )

        async def work(transport: Transport) -> None:
            await transport.permission_settled(outcome)
            self._prompted.discard((link.channel, id))

        if (link.channel, id) in self._prompted:
            link.later("send_permission", work)

    def _write(self, link: TransportRunner, record: ThreadRecord) -> None:
        async def work(transport: Transport) -> None:
            for id in (await transport.write_thread(record)).sent:
                self._threads[record.thread_id or ""] = id
            if len(self._threads) > _RECENT_TURNS:
                del self._threads[next(iter(self._threads))]

        link.later("write_thread", work)

    def _clear(self, link: TransportRunner, name: str) -> None:
        link.later("clear_thread_session", lambda t: t.clear_thread_session(link.channel, name))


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
