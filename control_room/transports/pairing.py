"""Tracks who has been let into a channel from outside, and who asks to be.

A stranger gets a code, and the operator accepts the code that their own phone shows. This is no
request: it never enters the approval queue, so no rule and no other phone can accept it.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Sequence

import msgspec
from msgspec.structs import replace

from control_room.base.background import Wakeup
from control_room.base.text import excerpt, visible
from control_room.model import new_id
from control_room.model.access import Person
from control_room.transports.records import State

CODE_LASTS = 3600.0
MOST_WAITING = 5


class Pairing:
    """Holds one channel's people. It works without the backend, so that revoking always does."""

    def __init__(self, channel: str, state: State, warn: Callable[[str | None], None]) -> None:
        self.changed = Wakeup()
        self._channel = channel
        self._state = state
        self._warn = warn
        self._listed: list[Person] = []
        self._people: list[Person] = []
        self._opened = False
        self._changing = asyncio.Lock()
        self._expiry: asyncio.TimerHandle | None = None

    async def open(self, listed: Sequence[str]) -> None:
        """Load the stored people. `listed` are those whom the settings let in."""
        self._listed = [Person(channel=self._channel, id=id, status="listed") for id in listed]
        if not self._opened:
            self._people = msgspec.convert(await self._state.get("people", []), list[Person])
            self._opened = True
            self._announce()

    def close(self) -> None:
        if self._expiry:
            self._expiry.cancel()

    @property
    def paired(self) -> list[Person]:
        return [person for person in self._people if person.status == "paired"]

    @property
    def waiting(self) -> list[Person]:
        oldest = time.time() - CODE_LASTS
        return [person for person in self._people if person.code and (person.since or 0) > oldest]

    def people(self) -> list[Person]:
        return self._listed + self.paired + self.waiting

    async def code_for(self, id: str, name: str) -> str | None:
        """Return a stranger's code, the same one while it lasts, or None while too many wait."""
        async with self._changing:
            known = next((person for person in self.waiting if person.id == id), None)
            if known or len(self.waiting) >= MOST_WAITING:
                return known.code if known else None
            person = Person(
                channel=self._channel,
                id=id,
                name=excerpt(visible(name), 32),
                status="waiting",
                code=new_id(),
                since=time.time(),
            )
            await self._keep([*self.paired, *self.waiting, person])
            return person.code

    async def accept(self, code: str) -> list[Person]:
        async with self._changing:
            found = [person for person in self.waiting if person.code == code.lower()]
            now = [replace(p, status="paired", code=None, since=time.time()) for p in found]
            if found:
                await self._keep([p for p in self.paired + self.waiting if p not in found] + now)
            return now

    async def revoke(self, which: str) -> list[Person]:
        """Remove the people who have this id or code, and return them."""
        async with self._changing:
            known = self.paired + self.waiting
            if gone := [person for person in known if which.lower() in (person.id, person.code)]:
                await self._keep([person for person in known if person not in gone])
            return gone

    async def _keep(self, people: list[Person]) -> None:
        """Apply a change before storing it, so that a failing disk cannot undo a revocation."""
        self._people = people
        self.changed.wake()
        self._announce()
        await self._state.set("people", people)

    def _announce(self) -> None:
        self.close()
        if not (waiting := self.waiting):
            self._warn(None)
            return
        codes = ", ".join(f"{p.code} (user {p.id}, {p.name})" for p in reversed(waiting))
        self._warn(
            f"Pairing code {codes}. Whoever is paired can approve. If your own phone shows "
            "the code: control-room pair accept CODE"
        )
        left = (waiting[0].since or 0) + CODE_LASTS - time.time()
        self._expiry = asyncio.get_running_loop().call_later(left + 1, self._announce)
