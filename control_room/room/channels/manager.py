"""Keeps a link for each channel that has a transport. A room with none subscribes to nothing."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from control_room.base.text import excerpt, suggestion
from control_room.config.relay import ChannelSettings
from control_room.config.secrets import Secrets
from control_room.model import TransportStatus
from control_room.model.events import ClientsChanged, Event, SettingsChanged, TeamChanged
from control_room.relay.directory import lobby_of
from control_room.room.channels.inbound import Inbound
from control_room.room.channels.mirror import Mirror
from control_room.room.channels.replies import ChannelReplies
from control_room.room.channels.runner import TransportRunner
from control_room.transports import Refused

if TYPE_CHECKING:
    from control_room.compose import Room

_START_WAIT = 2.0


class ChannelManager:
    def __init__(self, room: Room) -> None:
        self._room = room
        self.links: dict[str, TransportRunner] = {}
        self.secrets = Secrets()
        self.inlet = Inbound(room)
        self.mirror = Mirror(room, self.links)
        self.http_url: str | None = None
        self.follow_port: Callable[[], Awaitable[None]] | None = None
        """Opens, moves or closes the HTTP port, as the settings now say."""
        self._followup = ChannelReplies(room)
        self._added: dict[str, ChannelSettings] = {}
        self._changing = asyncio.Lock()
        self._following = False
        self._port = room.settings.port()

    # Starting and stopping

    async def open(self) -> None:
        """Before the waiting mail is restored, some of which is theirs, and before any agent."""
        self._added = await self._room.store.fact_as(dict[str, ChannelSettings], "channels", {})
        self._hide_secrets()
        await self._seat()

    async def start(self) -> None:
        await self._start(list(self.links.values()))

    async def follow_settings(self) -> None:
        async with self._changing:
            if hidden := self._hide_secrets():
                self._room.warn(
                    "secrets",
                    f"Agents that were already running still have {', '.join(hidden)}. "
                    "Restart the room to take that from them.",
                )
            await self._start(await self._seat())

    async def close(self) -> None:
        await asyncio.gather(*(link.close() for link in self.links.values()))

    def _hide_secrets(self) -> list[str]:
        """Returns the variables that agents no longer start with."""
        around = self._room.crew.around
        self.secrets.learn(self._wanted().values())
        before, around.env = around.env, self.secrets.kept_from(around.env)
        return sorted(before.keys() - around.env.keys())

    def _wanted(self) -> dict[str, ChannelSettings]:
        channels = self._added | self._room.settings.channels
        return {name: settings for name, settings in channels.items() if settings.transport}

    async def _seat(self) -> list[TransportRunner]:
        room, wanted = self._room, self._wanted()
        if (wanted or room.settings.port()) and not self._following:
            await self._begin_to_follow()
        # A transport may have made something of the port's address, so a new one restarts all.
        moved, self._port = self._port != room.settings.port(), room.settings.port()
        kept = {n for n, link in self.links.items() if link.settings == wanted.get(n) and not moved}
        for channel in set(self.links) - kept:
            await self.links[channel].close()
            if channel not in wanted:
                del self.links[channel]
                room.relay.remove_outlet(channel)
        new = [
            TransportRunner(room, name, settings)
            for name, settings in wanted.items()
            if name not in kept
        ]
        for link in new:
            self.links[link.channel] = link
            room.relay.add_outlet(link.channel, link.poke)
            for request in room.broker.pending():
                self.mirror.prompt(link, request)
        if self._following:
            for channel in room.relay.directory.channels:
                room.relay.add_lobby(channel)
        return new

    async def _start(self, links: Sequence[TransportRunner]) -> None:
        """Waits a moment, so that a transport that is well is up when the command returns."""
        if self.follow_port:
            await self.follow_port()
        for link in links:
            link.start()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_START_WAIT):
                for link in links:
                    await link.tried.wait()

    async def _begin_to_follow(self) -> None:
        room, origins = self._room, self._room.relay.origins
        self._following = True
        self.secrets.guard_log()
        origins.known = await room.store.fact("origins", {})
        origins.on_change = lambda: room.store.set_fact("origins", origins.known)
        room.relay.heard_out = self._followup.heard_out
        room.journal.session_sources.append(self.mirror.session)
        for listener in (self.mirror.follow, self._followup.follow, self._empty_lobbies):
            room.events.subscribe(listener)
        await self._followup.open()

    def _empty_lobbies(self, event: Event) -> None:
        if isinstance(event, TeamChanged | ClientsChanged | SettingsChanged):
            for channel in list(self._room.relay.directory.channels):
                self._room.relay.poke(lobby_of(channel))

    # Channels that the room's file does not have

    async def add(self, channel: str, settings: ChannelSettings) -> None:
        await self._check_changeable(channel)
        self._added[channel] = settings
        await self._keep_added()

    async def remove(self, channel: str) -> None:
        await self._check_changeable(channel)
        if self._added.pop(channel, None) is None:
            raise Refused(f"No channel #{excerpt(channel)} was added through the API.")
        await self._keep_added()

    async def _check_changeable(self, channel: str) -> None:
        if channel in self._room.settings.channels:
            raise Refused(f"#{channel} is set in the room's file. Change it there, and reload.")
        await self._room.store.try_writing()

    async def _keep_added(self) -> None:
        await self._room.store.set_fact("channels", self._added)
        await self.follow_settings()
        self._room.events.emit(SettingsChanged())

    # Looking up

    def statuses(self) -> list[TransportStatus]:
        return [link.status for link in self.links.values()]

    def known(self, channel: str) -> str:
        """A channel's own spelling."""
        name, channels = channel.removeprefix("#").casefold(), self._room.relay.directory.channels
        if name not in channels:
            raise Refused(
                f"There is no channel {excerpt(channel)!r}.{suggestion(name, channels)} "
                f"The channels are: {', '.join(channels)}."
            )
        return name

    def link(self, channel: str) -> TransportRunner:
        if (name := self.known(channel)) not in self.links:
            raise Refused(f"#{name} has no transport. Give it one under `channels:`, and reload.")
        return self.links[name]
