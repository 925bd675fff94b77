"""Brings a running room in line with its files. Agents whose settings still hold run on."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Mapping

from msgspec.structs import replace

from control_room.agents.agent import Agent
from control_room.agents.roster import Roster
from control_room.base.background import Warn
from control_room.base.errors import RoomError, explain
from control_room.base.paths import RoomPaths
from control_room.config import changes, consent
from control_room.config.current import CurrentSettings
from control_room.config.handoff import left_behind
from control_room.config.load import encoding_doubts, parse, read_sources
from control_room.config.settings import AgentSettings, Settings
from control_room.model import GENERAL
from control_room.model.access import Review
from control_room.model.events import Events, SettingsChanged
from control_room.permissions.gate import Gate
from control_room.relay.directory import Directory
from control_room.room.channels.manager import ChannelManager
from control_room.room.team.admission import Admission
from control_room.room.team.lifecycle import AgentLifecycle
from control_room.store.store import Store


class Reloader:
    def __init__(
        self,
        paths: RoomPaths,
        settings: CurrentSettings,
        roster: Roster,
        lifecycle: AgentLifecycle,
        admission: Admission,
        directory: Directory,
        gate: Gate,
        store: Store,
        events: Events,
        warn: Warn,
        channels: ChannelManager,
    ) -> None:
        self._paths = paths
        self._settings = settings
        self._roster = roster
        self._lifecycle = lifecycle
        self._admission = admission
        self._directory = directory
        self._gate = gate
        self._store = store
        self._events = events
        self._warn = warn
        self._channels = channels
        self._reloading = asyncio.Lock()

    async def preview(self, environ: Mapping[str, str]) -> Review:
        def work() -> Review:
            sources = read_sources(self._paths)
            parse(self._paths, sources, environ)
            return consent.review(self._paths, sources, environ)

        return await asyncio.to_thread(work)

    async def apply(self, digest: str, environ: Mapping[str, str]) -> dict[str, list[str]]:
        """Run the files that `preview` showed. Return who was started, restarted and closed.

        What can be checked is checked first, so that nothing changes if it fails. If an agent
        still cannot be added, the rest is applied and the files do not count as run: the next
        reload shows the same difference, and tries that agent again.
        """
        async with self._reloading:
            sources = await asyncio.to_thread(read_sources, self._paths)
            if sources.digest != digest:
                raise RoomError(
                    "The file changed again meanwhile. Nothing was applied: reload again."
                )
            old, new = (
                self._settings.value,
                await asyncio.to_thread(parse, self._paths, sources, environ),
            )
            newcomers = self._newcomers(old, new)
            try:
                await self._check(new, newcomers)
            except RoomError as error:
                raise RoomError(f"{error} Nothing was applied.") from None
            done: dict[str, list[str]] = {"started": [], "restarted": [], "closed": []}
            self._settings.replace(new)
            try:
                await self._channels.follow_settings()
                await self._update_team(old, new, done)
                await self._add_agents(newcomers, done)
                await asyncio.to_thread(consent.remember, self._paths, sources)
            except (RoomError, OSError) as error:
                missing = newcomers.keys() - done["started"]
                running = {name: agent for name, agent in new.agents.items() if name not in missing}
                self._settings.replace(replace(new, agents=running))
                text = f"The reload was applied only in part. {explain(error)} Then reload again."
                self._warn("reload", text)
                raise RoomError(text) from None
            finally:
                self._events.emit(SettingsChanged())
                await self._gate.recheck_open_requests()
            self._warn("reload", None)
            await self.warn_of_encodings()
            self._separate_failures(done)
        return done

    def _newcomers(self, old: Settings, new: Settings) -> dict[str, AgentSettings]:
        """Return the agents to start. A released one stays out until its entry changes."""
        staying = {agent.name for agent in self._roster if not _must_close(agent, new)}
        return {
            name: settings
            for name, settings in new.agents.items()
            if name not in staying and settings != old.agents.get(name)
        }

    async def _check(self, new: Settings, newcomers: Mapping[str, AgentSettings]) -> None:
        await self._store.try_writing()
        for name in new.agents:
            if (agent := self._roster.find(name)) and agent.spawner:
                raise RoomError(
                    f"{agent.name} was added while the room ran. Release it, then reload."
                )
        for name, settings in newcomers.items():
            if self._roster.find(name) is None:
                self._admission.check(name, settings, limited=False)

    async def _update_team(self, old: Settings, new: Settings, done: dict[str, list[str]]) -> None:
        """Close the agents that the file has lost, and give the others their new settings."""
        for agent in self._roster:
            if _must_close(agent, new):
                with contextlib.suppress(RoomError):  # Someone else has just released it.
                    await self._lifecycle.release(agent.name)
                done["closed"].append(agent.name)
            elif agent.spawner and changes.sandbox_differs(
                agent.settings, agent.settings, old, new
            ):
                await self._lifecycle.change(agent, agent.settings, restart=True)
                done["restarted"].append(agent.name)
        for name, own in new.agents.items():
            if (running := self._roster.find(name)) is None:
                continue
            settings = self._lifecycle.after_handoff(name, own)
            self._warn(
                f"{name}:handoff", _unused_changes(name, old.agents.get(name), own, settings)
            )
            for channel in set(running.settings.channels) - {GENERAL, *settings.channels}:
                self._directory.leave(name, channel)
            for channel in settings.channels:
                self._directory.join(name, channel)
            changed = changes.needs_restart(running.settings, settings, old, new)
            restart = changed or running.failed_to_start
            await self._lifecycle.change(running, settings, restart=restart)
            if restart:
                done["restarted"].append(name)

    async def _add_agents(
        self, newcomers: Mapping[str, AgentSettings], done: dict[str, list[str]]
    ) -> None:
        """Add each agent that can be added, then raise RoomError for all that could not."""
        problems = []
        for name, settings in newcomers.items():
            try:
                await self._lifecycle.add(name, settings)
            except (RoomError, OSError) as error:
                problems.append(f"{name} was not started: {explain(error)}")
            else:
                done["started"].append(name)
        if problems:
            raise RoomError(" ".join(problems))

    def _separate_failures(self, done: dict[str, list[str]]) -> None:
        """Move the agents whose program could not be started to a list of their own."""
        failed = [a.name for a in self._roster if a.failed_to_start and a.spawner is None]
        if failed:
            for what in ("started", "restarted"):
                done[what] = [name for name in done[what] if name not in failed]
            done["failed"] = failed

    async def warn_of_encodings(self) -> None:
        """Warn the operator if one of the room's files is read as Windows-1252."""
        doubts = await asyncio.to_thread(encoding_doubts, self._paths)
        self._warn("encoding", " ".join(doubts) or None)


def _unused_changes(
    name: str, before: AgentSettings | None, own: AgentSettings, running: AgentSettings
) -> str | None:
    """Return a warning if the file has changed a setting that a handoff has left behind."""
    keys = [k for k in left_behind(own, running) if getattr(before, k, None) != getattr(own, k)]
    if not keys:
        return None
    return (
        f"{name} was handed off to {running.cli}, so its {' and '.join(keys)} in the file will not "
        f"apply. Write `cli: {running.cli}` there, or run: control-room handoff {name} {own.cli}"
    )


def _must_close(agent: Agent, new: Settings) -> bool:
    settings = new.agents.get(agent.name)
    return agent.spawner is None and (settings is None or agent.plain != (not settings.cli))
