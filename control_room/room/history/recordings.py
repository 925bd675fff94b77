"""With `record: true`, keeps a recorder on every pane, and the recordings within their limits."""

from __future__ import annotations

import asyncio
import contextlib
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from control_room.agents.roster import Roster
from control_room.base.background import Warn
from control_room.base.paths import RoomPaths
from control_room.config.current import CurrentSettings
from control_room.model.events import Event, Events, SettingsChanged, TeamChanged
from control_room.terminal.pane import Pane
from control_room.terminal.recorder import Recorder, append
from control_room.terminal.recording import SUFFIX

MOST_BYTES = 500 << 20
KEPT_FOR = 7 * 24 * 3600
_PRUNE_EVERY = 60.0


class Recordings:
    def __init__(
        self,
        paths: RoomPaths,
        settings: CurrentSettings,
        roster: Roster,
        events: Events,
        warn: Warn,
    ) -> None:
        self._paths = paths
        self._settings = settings
        self._roster = roster
        self._warn = warn
        self._recorders: dict[Pane, Recorder] = {}
        self._writer = ThreadPoolExecutor(1, "recordings")
        self._pruned = time.time()
        events.subscribe(self._follow)

    async def open(self) -> None:
        await asyncio.to_thread(prune, self._paths.recordings, time.time())

    async def close(self) -> None:
        for recorder in self._recorders.values():
            recorder.close()
        await asyncio.to_thread(self._writer.shutdown)

    def _follow(self, event: Event) -> None:
        if not isinstance(event, TeamChanged | SettingsChanged):
            return
        wanted = {agent.pane: agent.name for agent in self._roster if self._settings.value.record}
        for pane in self._recorders.keys() - wanted.keys():
            self._recorders.pop(pane).close()
        for pane in wanted.keys() - self._recorders.keys():
            self._recorders[pane] = Recorder(
                pane, self._paths.recordings / wanted[pane], self._write
            )

    def _write(self, path: Path, data: bytes) -> None:
        def done(write: asyncio.Future[None]) -> None:
            error = write.exception()
            self._warn("recording", f"The recording has gaps: {error}." if error else None)

        asyncio.wrap_future(self._writer.submit(self._store, path, data)).add_done_callback(done)

    def _store(self, path: Path, data: bytes) -> None:
        append(path, data)
        if (now := time.time()) - self._pruned > _PRUNE_EVERY:
            self._pruned = now
            prune(self._paths.recordings, now, spare=True)


def prune(folder: Path, now: float, *, spare: bool = False, most: int = MOST_BYTES) -> None:
    """Delete recordings past the limits on size and age, oldest first.

    With `spare`, each pane's last segment stays, since it is being written.
    """
    panes = [sorted(pane.glob(f"*{SUFFIX}")) for pane in folder.glob("*")]
    spared = {segments[-1] for segments in panes if segments and spare}
    size = 0
    for path in sorted((p for segments in panes for p in segments), key=lambda p: p.name)[::-1]:
        with contextlib.suppress(FileNotFoundError):
            found = path.stat()
            size += found.st_size
            if (size > most or now - found.st_mtime > KEPT_FOR) and path not in spared:
                path.unlink()
