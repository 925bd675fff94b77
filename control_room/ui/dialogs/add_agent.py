"""Adds an agent to the running room, and tells a teammate of it."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count

from control_room.actions.subjects.messages import Send
from control_room.actions.subjects.team import Spawn
from control_room.base.errors import RoomError
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.form import Field, Form
from control_room.ui.editor import Editor

_PROJECT = "the project's"
_OWN = "a worktree of its own"
_NOBODY = "no one"
"""No agent can have this name, since it holds a space."""


class AddAgent(Form):
    """Starts a new agent. The lead, which is the team's first agent, is told by default."""

    def __init__(self, ui: ScreenContext, clis: list[str], added: Callable[[str], None]) -> None:
        taken = {agent.name.casefold() for agent in ui.room.agents()}
        self._free = next(f"Agent{n}" for n in count(len(taken) + 1) if f"agent{n}" not in taken)
        self._added = added
        team = [agent for agent in ui.room.agents() if not agent.plain]
        all_have_worktrees = team and all(agent.settings.worktree for agent in team)
        folders = [_OWN, _PROJECT] if all_have_worktrees else [_PROJECT, _OWN]
        fields = [
            Field("Name", placeholder=self._free),
            Field("CLI", placeholder="any program, such as claude", choices=clis),
            Field("Task", Editor(multiline=True), "optional: its first message", rows=2),
            Field("Folder", choices=folders, closed=True, note="or type a path"),
            Field("Role", placeholder="optional: what it is for, such as testing"),
            Field("Model", placeholder="optional: else the CLI's own choice"),
            Field("Announce to", choices=[*(agent.name for agent in team), _NOBODY], closed=True),
        ]
        super().__init__(ui, "Add an agent", "start", fields)

    def enter_submits_here(self) -> bool:
        """Return whether Enter starts the agent, as it does once the name and the CLI are in."""
        return self.at > 1

    async def submit(self) -> None:
        name, cli, task, folder, role, model, told = (item.value for item in self.fields)
        if not cli:
            self.at = 1
            raise RoomError("Name the program to run. No agent CLI was found on PATH.")
        if told not in self.fields[-1].choices:
            self.at = len(self.fields) - 1
            raise RoomError(f"There is no agent called {told}. Choose whom to tell, or {_NOBODY}.")
        action = Spawn(
            name or self._free,
            cli,
            task or None,
            model=model or None,
            role=role or None,
            worktree=folder == _OWN,
            cwd=None if folder in (_PROJECT, _OWN) else folder,
        )
        started = await self.ui.do(action)
        if told != _NOBODY and started.state != "exited":
            self.ui.ask_for(Send(told, announcement(action)))
        self._added(action.agent)


def announcement(new: Spawn) -> str:
    """Return the message that tells a teammate of a new agent."""
    lines = [f"I have added {new.agent} ({new.cli}) to the team."]
    if new.role:
        lines.append(f"Its role: {new.role}")
    if new.worktree:
        lines.append("It works in a worktree of its own.")
    lines.append("It has its first job from me." if new.task else "You can give it work.")
    return "\n".join([*lines, "This needs no reply."])
