"""Holds the thread pools for blocking work, kept apart so that slow work cannot delay an approval.

asyncio's default pool, which `asyncio.to_thread` uses, is left for short reads and writes.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Pool:
    """A named thread pool. Its threads start when they are first needed."""

    def __init__(self, name: str, threads: int) -> None:
        self._executor = ThreadPoolExecutor(threads, name)

    async def run(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call a blocking function in this pool, and return its result."""
        call = partial(work, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self._executor, call)


RULES = Pool("rules", 4)
"""Judges tool calls."""
PROGRAMS = Pool("programs", 16)
"""Waits for other programs, such as git and the user's alert command."""
FETCHES = Pool("fetches", 8)
"""Waits for git to fetch from a linked room, which a slow network may draw out."""
