"""What a turn used, from the record that its CLI keeps of the conversation.

The record spans resumes, and may repeat a line as a reply grows. So each count is kept under an id,
the newest wins, and a turn is charged what the total has grown by since the last reading.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
from collections.abc import Callable
from pathlib import Path

from control_room.agents.transcript import lines_after
from control_room.model import Json
from control_room.threads import Usage

_WRITTEN_WITHIN = 0.25
"""A CLI writes its record in the background, and says nothing when it has."""

Count = tuple[str, int, int]
"""The id of a reply, and its input and output tokens."""


class Meter:
    def __init__(self, count: Callable[[Json], Count | None]) -> None:
        self._count = count
        self.cost_before: float | None = None
        """What Claude Code's earlier runs of this conversation cost."""
        self._path: Path | None = None
        self._offset = 0
        self._counts: dict[str, tuple[int, int]] = {}
        self._charged = (0, 0)
        self._reading = asyncio.Lock()

    async def follow(self, path: object) -> None:
        """Call as a turn starts. What a resumed conversation already holds is not charged."""
        if isinstance(path, str) and path and Path(path) != self._path:
            async with self._reading:
                self._path, self._offset, self._counts = Path(path), 0, {}
                self.cost_before = await asyncio.to_thread(self._read, self._path)
                self._charged = self._total()

    async def take(self) -> Usage | None:
        async with self._reading:
            if self._path:
                await asyncio.to_thread(self._read, self._path)
            before, self._charged = self._charged, self._total()
        return self._since(before)

    async def so_far(self) -> Usage | None:
        """What the turn has used up to now. It is still charged when the turn ends."""
        async with self._reading:
            if self._path:
                await asyncio.to_thread(self._read, self._path)
        return self._since(self._charged)

    def _since(self, before: tuple[int, int]) -> Usage | None:
        taken, given = (max(0, a - b) for a, b in zip(self._total(), before, strict=True))
        return Usage(input_tokens=taken, output_tokens=given) if taken or given else None

    async def take_soon(self) -> Usage | None:
        """For a CLI that is still running."""
        if self._path:
            await asyncio.sleep(_WRITTEN_WITHIN)
        return await self.take()

    def _total(self) -> tuple[int, int]:
        counts = self._counts.values()
        return sum(count[0] for count in counts), sum(count[1] for count in counts)

    def _read(self, path: Path) -> float | None:
        lines, self._offset = lines_after(path, self._offset)
        cost = None
        for text in lines:
            # The formats are the CLIs' own, and may change.
            with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
                line = json.loads(text)
                if line["type"] == "cost-state":
                    cost = float(line["totalCostUSD"])
                elif found := self._count(line):
                    self._counts[found[0]] = int(found[1]), int(found[2])
        return cost
