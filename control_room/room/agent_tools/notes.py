"""Carries out the MCP tool that keeps notes for an agent's next session."""

from __future__ import annotations

import uuid
from typing import Literal

from control_room.base.errors import UsageError
from control_room.relay import commands, continuity
from control_room.room.agent_tools.toolbox import Arguments, User, tool
from control_room.room.team.commands import AgentCommands
from control_room.room.team.notes import ContinuityNotes


class Continuity(Arguments):
    action: Literal["save", "load", "uncertain"]
    content: str = ""


class NoteTools:
    """Saves and loads a caller's continuity notes."""

    def __init__(self, notes: ContinuityNotes, commands: AgentCommands) -> None:
        self._notes = notes
        self._commands = commands

    @tool("continuity", Continuity)
    async def continuity(self, args: Continuity, user: User) -> object:
        # A pane that is later given a client's name must not take these for its own notes.
        owner = f"{user.name} (outside)" if user.outside else user.name
        if args.action == "load":
            notes = await self._notes.load(owner)
            return continuity.render(notes) if notes else continuity.NOTHING
        if not args.content.strip():
            raise UsageError("There is nothing to save. Put the notes in `content`.")
        command = commands.Continuity(args.action, args.content)
        source = f"mcp:{uuid.uuid4().hex}"
        await self._commands.carry_out(owner, command, source, args.content, can_wait=False)
        return "Saved."
