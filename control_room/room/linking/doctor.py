"""Tries each link of a room once, and starts no room."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Mapping
from pathlib import Path

from control_room import __version__
from control_room.agents.doctor import Finding
from control_room.base.text import excerpt
from control_room.config.rooms import LinkSettings
from control_room.model.links import STOPPED
from control_room.room.linking import carrier
from control_room.room.linking.wire import LinkError


async def examine_links(
    rooms: Mapping[str, LinkSettings], accepted: Mapping[str, LinkSettings], folder: Path
) -> list[Finding]:
    """Return a finding for each link. `accepted` holds the links that the room last ran."""

    async def examine(name: str, settings: LinkSettings) -> Finding:
        found = Finding(cli=f"room {name}", path=settings.place, tested=__version__)
        if settings.command and settings != accepted.get(name):
            found.problems.append(
                "It was not tried, since its `command` has not been agreed to. "
                "Start or reload the room first."
            )
            return found
        connection = carrier.connect(settings, folder, dict(os.environ), start=False)
        try:
            async with connection as (_, hello):
                found.version = excerpt(hello.version)
        except LinkError as error:
            if str(error) == STOPPED:
                found.notes.append("It can be reached, and is not running.")
            else:
                found.problems.append(str(error))
        return found

    return await asyncio.gather(*(examine(name, settings) for name, settings in rooms.items()))
