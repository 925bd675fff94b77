"""The operator's actions on worktrees, spending and attention."""

from __future__ import annotations

from typing import TYPE_CHECKING

from control_room.git.worktrees import NotMerged
from control_room.model import OPERATOR, FileChange, Message, Neighbour, Worktree
from control_room.relay.draft import Draft
from control_room.relay.holds import EVERYONE
from control_room.spending import Account, Unit
from control_room.terminal import encode
from control_room.terminal.input import Key
from control_room.text import excerpt

if TYPE_CHECKING:
    from control_room.room.room import Room

__all__ = ["DayActions", "NotMerged"]


class DayActions:
    _room: Room

    # Review

    def worktrees(self) -> list[Worktree]:
        """Those of released agents too."""
        return list(self._room.workshop.trees.values())

    def shared_files(self) -> dict[str, list[str]]:
        return self._room.workshop.shared

    async def diff(self, name: str) -> list[FileChange]:
        return await self._room.workshop.changes(name)

    async def comment(
        self, name: str, file: str, line: int, text: str, quoted: str = ""
    ) -> list[Message]:
        """`quoted` is the line as the diff shows it."""
        where = f"{file}:{line}" + " (a line that you removed)" * quoted.startswith("-")
        quote = f"\n> {excerpt(quoted[1:], 200)}" if quoted[1:].strip() else ""
        body = f"Review comment on {where}{quote}\n{text}"
        return await self._room.relay.send(Draft(OPERATOR, name, body, "review"))

    async def merge(self, name: str) -> str:
        """Raises NotMerged, with everything as it was, at a conflict or a dirty checkout."""
        return await self._room.workshop.merge(name)

    async def hand_over_merge(self, name: str, refusal: NotMerged) -> list[Message]:
        return await self._room.relay.send(Draft(OPERATOR, name, refusal.job, "review"))

    async def losses(self, name: str) -> list[str]:
        """What `clean` would destroy."""
        return await self._room.workshop.losses(name)

    async def clean(self, name: str, *, force: bool = False) -> list[str]:
        return await self._room.workshop.clean(name, force=force)

    # Spending

    def accounts(self) -> list[Account]:
        """The room's, then each agent's."""
        return self._room.purse.accounts()

    async def set_budget(self, name: str | None, unit: Unit, limit: float) -> None:
        await self._room.purse.set_limit(name, unit, limit)

    async def interrupt_all(self) -> list[str]:
        """Stop every turn, and pause, or waiting mail would start the next. Returns whose it was.

        An agent that waits for a decision is left to it: Escape would be an answer.
        """
        await self._room.steering.pause(EVERYONE)
        working = [agent for agent in self._room.team if agent.look().state == "working"]
        for agent in working:
            if agent.settings.headless and agent.profile:
                agent.profile.cancel()
            else:
                agent.pane.write(encode.key(agent.pane.emulator, Key("escape")))
        return [agent.name for agent in working]

    # Attention

    def arrive(self) -> str:
        """The person has attached. Returns what happened while they were away, if anything."""
        return self._room.attention.arrive()

    def leave(self) -> None:
        self._room.attention.leave()

    def watch(self, name: str | None) -> None:
        """The pane that the person is looking at raises no alert."""
        self._room.attention.watched = name

    def neighbours(self) -> list[Neighbour]:
        return self._room.neighbours.rooms
