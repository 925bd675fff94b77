"""Brings a running room in line with its files. Agents whose settings still hold run on."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Mapping
from typing import TYPE_CHECKING

from control_room.config import changes, consent
from control_room.config.consent import Review
from control_room.config.load import parse, read_sources
from control_room.config.settings import Settings
from control_room.errors import RoomError
from control_room.events import SettingsChanged
from control_room.model import GENERAL

if TYPE_CHECKING:
    from control_room.room.room import Room


async def preview(room: Room, environ: Mapping[str, str]) -> Review:
    def work() -> Review:
        sources = read_sources(room.paths)
        parse(room.paths, sources, environ)
        return consent.review(room.paths, sources, environ)

    return await asyncio.to_thread(work)


async def apply(room: Room, digest: str, environ: Mapping[str, str]) -> dict[str, list[str]]:
    """Run the files that `preview` showed. Returns who was started, restarted and closed."""
    async with room.reloading:
        sources = await asyncio.to_thread(read_sources, room.paths)
        if sources.digest != digest:
            raise RoomError("The file changed again meanwhile. Nothing was applied: reload again.")
        old, new = room.settings, await asyncio.to_thread(parse, room.paths, sources, environ)
        _check_names(room, new)
        await asyncio.to_thread(consent.remember, room.paths, sources)
        room.adopt(new)
        await room.transports.follow_settings()
        done = await _follow(room, old, new)
        room.events.emit(SettingsChanged())
        await room.gate.settle_waiting()
    return done


def _check_names(room: Room, new: Settings) -> None:
    for name in new.agents:
        if (agent := room.team.find(name)) and agent.spawner:
            raise RoomError(f"{agent.name} was added while the room ran. Release it, then reload.")


async def _follow(room: Room, old: Settings, new: Settings) -> dict[str, list[str]]:
    done: dict[str, list[str]] = {"started": [], "restarted": [], "closed": []}
    for agent in room.team:
        settings = new.agents.get(agent.name)
        if agent.spawner is None and (settings is None or agent.plain != (not settings.cli)):
            with contextlib.suppress(RoomError):  # Someone else has just released it.
                await room.crew.release(agent.name)
            done["closed"].append(agent.name)
    for name, settings in new.agents.items():
        seated = room.team.find(name)
        if seated is None:
            if settings != old.agents.get(name):  # Else the operator has closed it.
                await room.crew.add(name, settings)
                done["started"].append(name)
            continue
        for channel in set(seated.settings.channels) - {GENERAL, *settings.channels}:
            room.relay.directory.leave(name, channel)
        for channel in settings.channels:
            room.relay.directory.join(name, channel)
        restart = changes.needs_restart(name, old, new)
        await room.crew.change(seated, settings, restart=restart)
        done["restarted"] += [name] * restart
    return done
