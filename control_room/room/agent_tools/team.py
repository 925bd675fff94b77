"""Carries out the MCP tools that list, spawn and release agents."""

from __future__ import annotations

from collections.abc import Callable

import msgspec

from control_room.agents.roster import Roster
from control_room.base.errors import UsageError
from control_room.model import OPERATOR
from control_room.relay import commands
from control_room.relay.directory import Directory
from control_room.room.agent_tools.toolbox import Arguments, User, tool
from control_room.room.clients.registry import ClientRegistry
from control_room.room.team.spawning import Spawning, describe_start
from control_room.room.worktrees.manager import WorktreeManager


class Spawn(Arguments):
    name: str
    cli: str
    task: str = ""
    model: str | None = None
    cwd: str | None = None
    role: str | None = None
    worktree: bool | None = None
    base: str | None = None


class Release(Arguments):
    """Names an agent or a message: agent-relay and the pull queue each have a `release`."""

    name: str = ""
    id: str = ""


class TeamTools:
    """Shows a caller the team, and changes it on the caller's request."""

    def __init__(
        self,
        roster: Roster,
        clients: ClientRegistry,
        directory: Directory,
        worktrees: WorktreeManager,
        spawning: Spawning,
        give_back: Callable[[User, str], None],
    ) -> None:
        self._roster = roster
        self._clients = clients
        self._directory = directory
        self._worktrees = worktrees
        self._spawning = spawning
        self._give_back = give_back

    @tool("who")
    async def who(self, args: Arguments, user: User) -> object:
        agents = [
            {"name": a.name, "cli": a.cli or None, "state": a.state, "role": a.settings.role}
            for a in self._roster
        ]
        return {
            "you": user.name,
            "person": OPERATOR,
            "agents": agents,
            "worktrees": list(self._worktrees.trees.values()),
            "outside": [client.name for client in self._clients.clients()],
            "linked": [
                {"name": team.address(member.name), "role": member.role or None, "up": team.up}
                for team in self._directory.linked.values()
                for member in team.members
            ],
            "channels": {f"#{name}": list(who) for name, who in self._directory.channels.items()},
        }

    @tool("spawn", Spawn)
    async def spawn(self, args: Spawn, user: User) -> object:
        command = commands.Spawn(**msgspec.structs.asdict(args))
        return describe_start(await self._spawning.spawn(user.name, command))

    @tool("release", Release)
    async def release(self, args: Release, user: User) -> object:
        if bool(args.name) == bool(args.id):
            raise UsageError(
                "Give either `name`, to close an agent, or `id`, to put a message back."
            )
        if args.name:
            return f"Released {await self._spawning.release(user.name, args.name)}."
        self._give_back(user, args.id)
        return f"Message {args.id} is back in the queue."
