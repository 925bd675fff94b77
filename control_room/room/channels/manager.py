"""Keeps a runner for each channel that has a transport. A room with none subscribes to nothing."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Callable, Sequence

from control_room.base.background import Warn
from control_room.base.text import excerpt
from control_room.config.current import CurrentSettings
from control_room.config.relay import ChannelSettings
from control_room.config.secrets import Secrets
from control_room.model.events import ClientsChanged, Event, Events, SettingsChanged, TeamChanged
from control_room.relay.directory import inbound_queue_name
from control_room.relay.relay import Relay
from control_room.room.channels.index import ChannelIndex
from control_room.room.channels.mirror import Mirror
from control_room.room.channels.replies import ChannelReplies
from control_room.room.channels.runner import TransportRunner
from control_room.store.store import Store
from control_room.transports import Refused

_START_WAIT = 2.0


class ChannelManager:
    """`follow_port` opens, moves or closes the HTTP port, as the settings now say."""

    def __init__(
        self,
        index: ChannelIndex,
        relay: Relay,
        store: Store,
        events: Events,
        settings: CurrentSettings,
        secrets: Secrets,
        mirror: Mirror,
        replies: ChannelReplies,
        warn: Warn,
        make_runner: Callable[[str, ChannelSettings], TransportRunner],
        follow_port: Callable[[], Awaitable[None]],
    ) -> None:
        self._index = index
        self._relay = relay
        self._store = store
        self._events = events
        self._settings = settings
        self._secrets = secrets
        self._mirror = mirror
        self._replies = replies
        self._warn = warn
        self._make_runner = make_runner
        self._follow_port = follow_port
        self._added: dict[str, ChannelSettings] = {}
        self._changing = asyncio.Lock()
        self._following = False
        self._port = self._settings.value.port()

    # Starting and stopping

    async def open(self) -> None:
        """Make the runners. Call this before waiting mail is restored and any agent starts."""
        self._added = await self._store.fact_as(dict[str, ChannelSettings], "channels", {})
        self._hide_secrets()
        await self._update_runners()

    async def start(self) -> None:
        await self._start(list(self._index.runners.values()))

    async def follow_settings(self) -> None:
        async with self._changing:
            if hidden := self._hide_secrets():
                self._warn(
                    "secrets",
                    f"Agents that were already running still have {', '.join(hidden)}. "
                    "Restart the room to take that from them.",
                )
            await self._start(await self._update_runners())

    async def close(self) -> None:
        await asyncio.gather(*(runner.close() for runner in self._index.runners.values()))

    def _hide_secrets(self) -> list[str]:
        """Learn the channels' secrets, and return the variables that agents no longer get."""
        before = self._secrets.kept_from(os.environ)
        self._secrets.learn(self._wanted().values())
        return sorted(before.keys() - self._secrets.kept_from(os.environ).keys())

    def _wanted(self) -> dict[str, ChannelSettings]:
        channels = self._added | self._settings.value.channels
        return {name: settings for name, settings in channels.items() if settings.transport}

    async def _update_runners(self) -> list[TransportRunner]:
        wanted = self._wanted()
        if (wanted or self._settings.value.port()) and not self._following:
            await self._begin_to_follow()
        # A transport may have made something of the port's address, so a new one restarts all.
        moved, self._port = self._port != self._settings.value.port(), self._settings.value.port()
        kept = {
            n
            for n, runner in self._index.runners.items()
            if runner.settings == wanted.get(n) and not moved
        }
        for channel in set(self._index.runners) - kept:
            await self._index.runners[channel].close()
            if channel not in wanted:
                del self._index.runners[channel]
                self._relay.remove_outbound_queue(channel)
        new = [
            self._make_runner(name, settings)
            for name, settings in wanted.items()
            if name not in kept
        ]
        for runner in new:
            self._index.runners[runner.channel] = runner
            self._relay.add_outbound_queue(runner.channel, runner.wake)
            self._mirror.prompt_all(runner)
        if self._following:
            for channel in self._relay.directory.channels:
                self._relay.add_inbound_queue(channel)
        return new

    async def _start(self, runners: Sequence[TransportRunner]) -> None:
        """Start the runners, and wait a moment so that a healthy one is up on return."""
        await self._follow_port()
        for runner in runners:
            runner.start()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_START_WAIT):
                for runner in runners:
                    await runner.tried.wait()

    async def _begin_to_follow(self) -> None:
        self._following = True
        self._secrets.guard_log()
        self._mirror.open(self._events)
        await self._replies.open(self._events)
        self._events.subscribe(self._wake_inbound_queues)

    def _wake_inbound_queues(self, event: Event) -> None:
        if isinstance(event, TeamChanged | ClientsChanged | SettingsChanged):
            for channel in list(self._relay.directory.channels):
                self._relay.wake(inbound_queue_name(channel))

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
        if channel in self._settings.value.channels:
            raise Refused(f"#{channel} is set in the room's file. Change it there, and reload.")
        await self._store.try_writing()

    async def _keep_added(self) -> None:
        await self._store.set_fact("channels", self._added)
        await self.follow_settings()
        self._events.emit(SettingsChanged())
