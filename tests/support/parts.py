"""The parts that decide, on a real database and with no process."""

import asyncio
import contextlib
from types import SimpleNamespace

from control_room.agents.roster import Roster
from control_room.agents.sandbox.confinement import Confinement
from control_room.base.paths import RoomPaths
from control_room.config.current import CurrentSettings
from control_room.config.load import Sources, parse
from control_room.model.events import Events, RequestOpened
from control_room.permissions.queue import RequestQueue
from control_room.store.store import Store


@contextlib.asynccontextmanager
async def parts(folder, yaml="agents: {Bob: {cli: claude}, Ann: {cli: claude}}"):
    """Yield a store, a queue and a roster for a room's file. Its agents run no program."""
    paths = RoomPaths(folder / "agents.yaml")
    settings = CurrentSettings(parse(paths, Sources(yaml, ""), {}))
    roster, events, warnings = Roster(), Events(), {}
    for name, own in settings.value.agents.items():
        roster.add(idle_agent(name, own, paths))
    store = Store(folder / "room.db", warnings.__setitem__)
    opened = asyncio.Queue()
    events.subscribe(lambda e: isinstance(e, RequestOpened) and opened.put_nowait(e.request))
    await store.open()
    try:
        async with asyncio.timeout(60):
            yield SimpleNamespace(
                paths=paths,
                settings=settings,
                roster=roster,
                events=events,
                warnings=warnings,
                store=store,
                requests=RequestQueue(store, events),
                next_request=opened.get,
            )
    finally:
        await store.close()


def idle_agent(name, settings, paths):
    return SimpleNamespace(
        name=name,
        settings=settings,
        cwd=str(paths.root),
        outbox=paths.outbox(name),
        plain=False,
        profile=None,
        workplace=None,
        confinement=Confinement(),
        over_budget=False,
        refresh=lambda: None,
    )
