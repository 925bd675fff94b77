"""Brings a running room in line with its files. Agents whose settings still hold run on."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec.structs import replace

from control_room.agents.agent import Agent
from control_room.base.errors import RoomError, explain
from control_room.config import changes, consent
from control_room.config.consent import Review
from control_room.config.load import parse, read_sources
from control_room.config.settings import AgentSettings, Settings
from control_room.model import GENERAL
from control_room.model.events import SettingsChanged

if TYPE_CHECKING:
    from control_room.compose import Room


async def preview(room: Room, environ: Mapping[str, str]) -> Review:
    def work() -> Review:
        sources = read_sources(room.paths)
        parse(room.paths, sources, environ)
        return consent.review(room.paths, sources, environ)

    return await asyncio.to_thread(work)


async def apply(room: Room, digest: str, environ: Mapping[str, str]) -> dict[str, list[str]]:
    """Run the files that `preview` showed. Return who was started, restarted and closed.

    What can be checked is checked first, so that nothing changes if it fails. If an agent still
    cannot be added, the rest is applied and the files do not count as run: the next reload shows
    the same difference, and tries that agent again.
    """
    async with room.reloading:
        sources = await asyncio.to_thread(read_sources, room.paths)
        if sources.digest != digest:
            raise RoomError("The file changed again meanwhile. Nothing was applied: reload again.")
        old, new = room.settings, await asyncio.to_thread(parse, room.paths, sources, environ)
        newcomers = _newcomers(room, old, new)
        try:
            await _check(room, new, newcomers)
        except RoomError as error:
            raise RoomError(f"{error} Nothing was applied.") from None
        done: dict[str, list[str]] = {"started": [], "restarted": [], "closed": []}
        room.adopt(new)
        try:
            await room.transports.follow_settings()
            await _update_team(room, old, new, done)
            await _add_agents(room, newcomers, done)
            await asyncio.to_thread(consent.remember, room.paths, sources)
        except (RoomError, OSError) as error:
            missing = newcomers.keys() - done["started"]
            running = {name: agent for name, agent in new.agents.items() if name not in missing}
            room.adopt(replace(new, agents=running))
            text = f"The reload was applied only in part. {explain(error)} Then reload again."
            room.warn("reload", text)
            raise RoomError(text) from None
        finally:
            room.events.emit(SettingsChanged())
            await room.gate.settle_waiting()
        room.warn("reload", None)
        await room.warn_of_encodings()
    return done


def _newcomers(room: Room, old: Settings, new: Settings) -> dict[str, AgentSettings]:
    """Return the agents to start. One that the operator closed stays so until its entry changes."""
    staying = {agent.name for agent in room.team if not _must_close(agent, new)}
    return {
        name: settings
        for name, settings in new.agents.items()
        if name not in staying and settings != old.agents.get(name)
    }


def _must_close(agent: Agent, new: Settings) -> bool:
    settings = new.agents.get(agent.name)
    return agent.spawner is None and (settings is None or agent.plain != (not settings.cli))


async def _check(room: Room, new: Settings, newcomers: Mapping[str, AgentSettings]) -> None:
    await room.store.try_writing()
    for name in new.agents:
        if (agent := room.team.find(name)) and agent.spawner:
            raise RoomError(f"{agent.name} was added while the room ran. Release it, then reload.")
    for name, settings in newcomers.items():
        if room.team.find(name) is None:
            room.crew.check_newcomer(name, settings, limited=False)


async def _update_team(
    room: Room, old: Settings, new: Settings, done: dict[str, list[str]]
) -> None:
    """Close the agents that the file has lost, and give the others their new settings."""
    for agent in room.team:
        if _must_close(agent, new):
            with contextlib.suppress(RoomError):  # Someone else has just released it.
                await room.crew.release(agent.name)
            done["closed"].append(agent.name)
    for name, settings in new.agents.items():
        if (running := room.team.find(name)) is None:
            continue
        for channel in set(running.settings.channels) - {GENERAL, *settings.channels}:
            room.relay.directory.leave(name, channel)
        for channel in settings.channels:
            room.relay.directory.join(name, channel)
        restart = changes.needs_restart(running.settings, settings, old, new)
        await room.crew.change(running, settings, restart=restart)
        if restart:
            done["restarted"].append(name)


async def _add_agents(
    room: Room, newcomers: Mapping[str, AgentSettings], done: dict[str, list[str]]
) -> None:
    """Add each agent that can be added, then raise RoomError for all that could not."""
    problems = []
    for name, settings in newcomers.items():
        try:
            await room.crew.add(name, settings)
        except (RoomError, OSError) as error:
            problems.append(f"{name} was not started: {explain(error)}")
        else:
            done["started"].append(name)
    if problems:
        raise RoomError(" ".join(problems))
