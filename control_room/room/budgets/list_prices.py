"""Keeps the list prices of the models that the room has met, and has new ones looked up."""

from __future__ import annotations

import asyncio
import contextlib
import sys
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from pathlib import Path

import msgspec

from control_room.base.background import Tasks, Warn
from control_room.base.errors import RoomError
from control_room.room.budgets.pricing import ListPrice
from control_room.store.store import Store

_LOOKUP = (sys.executable, "-P", "-m", "control_room.room.budgets.lookup")
_LONGEST_LOOKUP = 60.0
_LONGEST_NAME = 200
_Prices = dict[str, ListPrice | None]


class _Kept(msgspec.Struct):
    version: str = ""
    """Names the installation of genai-prices. Another one may have other prices."""
    prices: _Prices = {}


class ListPrices:
    """Holds each model's list price, or None for a model that has none."""

    def __init__(
        self, store: Store, tasks: Tasks, warn: Warn, on_change: Callable[[], None]
    ) -> None:
        self.known: _Prices = {}
        self._store = store
        self._tasks = tasks
        self._warn = warn
        self._on_change = on_change
        self._version = ""
        self._asked: set[str] = set()
        self._wanted: set[str] = set()
        self._lookup: asyncio.Task[None] | None = None

    @property
    def pending(self) -> bool:
        """Return whether some model's price is being looked up."""
        return bool(self._wanted)

    async def open(self) -> None:
        """Load the kept prices. Those of another version hold until they are looked up again."""
        kept = await self._store.fact_as(_Kept, "list_prices", {})
        self.known = kept.prices
        self._version = await asyncio.to_thread(_installation)
        if kept.version == self._version:
            self._asked = set(kept.prices)
        self.want(kept.prices)

    def want(self, models: Iterable[str]) -> None:
        """Have those of the models looked up that have not been."""
        names = {name for name in models if 0 < len(name) <= _LONGEST_NAME and name.isprintable()}
        self._wanted |= names - self._asked
        self._asked |= names
        if self._wanted and (self._lookup is None or self._lookup.done()):
            self._lookup = self._tasks.start(self._look_up_wanted())

    async def settled(self, timeout: float | None) -> None:
        """Wait until no lookup runs, or the time is up."""
        if self._lookup and not self._lookup.done():
            await asyncio.wait([self._lookup], timeout=timeout)

    async def _look_up_wanted(self) -> None:
        while self._wanted:
            models = sorted(self._wanted)
            try:
                self.known |= await _look_up(models)
            except (RoomError, OSError, msgspec.DecodeError) as error:
                text = f"The list price of {', '.join(models)} could not be looked up: {error}"
                self._warn("list prices", f"{text}. Add `prices:`, or restart the room to retry.")
            else:
                self._store.set_fact("list_prices", _Kept(self._version, self.known))
            self._wanted.difference_update(models)
            self._on_change()


def _installation() -> str:
    """Return the place and the age of genai-prices, which are quicker to find than its version."""
    spec = find_spec("genai_prices")
    if spec is None or spec.origin is None:
        return ""  # The lookup reports that it is missing.
    return f"{spec.origin} {Path(spec.origin).stat().st_mtime_ns}"


async def _look_up(models: list[str]) -> _Prices:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(*_LOOKUP, *models, stdout=pipe, stderr=pipe)
    try:
        output, errors = await asyncio.wait_for(process.communicate(), _LONGEST_LOOKUP)
    except TimeoutError:
        raise RoomError(f"it took over {_LONGEST_LOOKUP:.0f} s") from None
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()
    if process.returncode:
        last_line = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise RoomError(last_line or f"the lookup ended with status {process.returncode}")
    return msgspec.json.decode(output, type=_Prices)
