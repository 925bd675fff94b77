"""Handles the actions that add, restart and close agents."""

from __future__ import annotations

from dataclasses import dataclass

import msgspec

from control_room.actions.subjects.team import (
    AddAgent,
    CancelTurn,
    HandedOff,
    HandOff,
    OpenShell,
    ReadScreen,
    Release,
    Released,
    Restart,
    Spawn,
    Started,
)
from control_room.agents.agent import Agent
from control_room.agents.roster import Roster
from control_room.base.errors import RoomError, UsageError
from control_room.base.text import excerpt
from control_room.config.handoff import left_behind
from control_room.config.settings import AgentSettings
from control_room.model import (
    OPERATOR,
    Json,
)
from control_room.relay import commands
from control_room.room.operator.authority import Actor
from control_room.room.operator.dispatcher import handles
from control_room.room.team.handoff import Handoffs
from control_room.room.team.lifecycle import AgentLifecycle
from control_room.room.team.shells import Shells
from control_room.room.team.spawning import Spawning


@dataclass
class TeamHandlers:
    roster: Roster
    lifecycle: AgentLifecycle
    spawning: Spawning
    handoffs: Handoffs
    shells: Shells

    @handles(Spawn)
    async def spawn(self, action: Spawn, actor: Actor) -> Started:
        more: Json = {"model": action.model, "role": action.role, "base": action.base}
        if action.worktree or action.base:
            more["worktree"] = True
        if actor.pane is None:
            settings = AgentSettings(cli=action.cli, task=action.task, cwd=action.cwd, **more)
            await self.lifecycle.spawn(action.agent, settings, by=OPERATOR)
            return _started(self.roster[action.agent])
        if action.cwd is not None:
            raise RoomError("Only the operator may choose a new agent's folder. Leave `cwd` out.")
        command = commands.Spawn(action.agent, action.cli, action.task or "", **more)
        return _started(await self.spawning.spawn(actor.own_name(), command))

    @handles(AddAgent)
    async def add_agent(self, action: AddAgent, actor: Actor) -> Started:
        for key in action.settings:
            if key not in AgentSettings.__struct_fields__:
                raise UsageError(f"An agent has no setting {excerpt(key)!r}.")
        try:
            settings = msgspec.convert(action.settings, AgentSettings)
        except msgspec.ValidationError as error:
            raise UsageError(f"The settings do not fit an agent: {error}.") from None
        return _started(await self.lifecycle.spawn(action.agent, settings, by=OPERATOR))

    @handles(Release)
    async def release(self, action: Release, actor: Actor) -> Released:
        name = self.roster[action.agent].name
        if actor.pane is not None:
            return Released(await self.spawning.release(actor.own_name(), name))
        await self.lifecycle.release(name)
        return Released(name)

    @handles(Restart)
    async def restart(self, action: Restart, actor: Actor) -> Started:
        await self.lifecycle.restart(action.agent, fresh=action.fresh)
        return _started(self.roster[action.agent])

    @handles(HandOff)
    async def hand_off(self, action: HandOff, actor: Actor) -> HandedOff:
        agent = self.roster[action.agent]
        before, previous_cli = agent.settings, agent.cli
        await self.handoffs.hand_off(agent, action.cli.strip())
        if agent.failed_to_start:
            raise RoomError(
                f"{agent.name} has moved to {agent.cli}, which did not start ({agent.detail}). Its "
                f"pane says why. To go back: control-room handoff {agent.name} {previous_cli}"
            )
        dropped = left_behind(before, agent.settings)
        return HandedOff(agent.name, agent.state, agent.detail, agent.cli, previous_cli, dropped)

    @handles(OpenShell)
    async def open_shell(self, action: OpenShell, actor: Actor) -> Started:
        return _started(await self.shells.open_for(self.roster[action.agent]))

    @handles(CancelTurn)
    async def cancel_turn(self, action: CancelTurn, actor: Actor) -> None:
        self.roster[action.agent].cancel_turn()

    @handles(ReadScreen)
    async def read_screen(self, action: ReadScreen, actor: Actor) -> str:
        return self.roster[action.agent].pane.text(history=action.history)


def _started(agent: Agent) -> Started:
    return Started(agent.name, agent.state, agent.detail)
