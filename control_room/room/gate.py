"""What stands between an agent's tool call and its effect."""

from __future__ import annotations

import asyncio
import time
from pathlib import Path
from typing import TYPE_CHECKING

from control_room.agents.agent import Agent
from control_room.agents.profile import Objection
from control_room.model import SYSTEM, Decision, Json, Request, new_id

if TYPE_CHECKING:
    from control_room.room.room import Room


class Gate:
    def __init__(self, room: Room) -> None:
        self._room = room

    async def vet(self, agent: Agent, tool: str, input: Json, cwd: str) -> Objection | None:
        return None

    async def ask(
        self, who: str, tool: str, input: Json, cwd: str, subagent: str | None = None
    ) -> Decision:
        """Wait for a decision. `who` is an agent, or a client from outside the room."""
        agent = self._room.team.find(who)
        if agent is not None and await asyncio.to_thread(
            _writes_own_outbox, agent, tool, input, cwd
        ):
            return Decision(behavior="allow", by=SYSTEM)
        request = Request(
            id=new_id(),
            agent=who,
            tool=tool,
            input=input,
            created=time.time(),
            cwd=cwd,
            subagent=subagent,
        )
        return await self._room.broker.ask(request)


def _writes_own_outbox(agent: Agent, tool: str, input: Json, cwd: str) -> bool:
    path = input.get("file_path")
    if tool not in ("Write", "Edit") or not isinstance(path, str) or "\0" in path:
        return False
    return Path(cwd, path).resolve().parent == agent.outbox
