"""Lists, accepts and revokes the people who are paired with any channel."""

from __future__ import annotations

from collections.abc import Mapping

from control_room.base.errors import RoomError
from control_room.base.text import excerpt
from control_room.model.access import Person
from control_room.room.channels.runner import TransportRunner


class Pairings:
    def __init__(self, runners: Mapping[str, TransportRunner]) -> None:
        self._runners = runners

    def people(self) -> list[Person]:
        return [person for runner in self._runners.values() for person in runner.pairing.people()]

    async def accept(self, code: str) -> Person:
        for runner in list(self._runners.values()):
            if found := await runner.pairing.accept(code.strip()):
                return found[0]
        raise RoomError(
            f"Nobody waits with the code {excerpt(code)!r}. A code lasts an hour: write to the "
            "bot for a new one."
        )

    async def revoke(self, which: str) -> list[Person]:
        """Remove a person from every channel. Raise if the settings still let them in."""
        runners = list(self._runners.values())
        gone = [person for runner in runners for person in await runner.pairing.revoke(which)]
        if listed := [f"#{person.channel}" for person in self.people() if person.id == which]:
            raise RoomError(
                f"User {which} is in `allow_from` of {', '.join(listed)}. Remove them there, "
                "and run `control-room reload`."
            )
        if not gone:
            raise RoomError(
                f"{excerpt(which)!r} is nobody's id or code. `control-room pair list` shows them."
            )
        return gone
