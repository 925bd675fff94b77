"""Holds a tool call together with the folders that rules need to judge it."""

from __future__ import annotations

from dataclasses import dataclass

from control_room.model import Json, Side
from control_room.vendors.calls import ToolCall, parse_call


@dataclass(frozen=True)
class Call:
    """Holds a call as the CLI sent it, and where the agent that made it works."""

    tool: str
    """The tool, as the CLI names it."""
    input: Json
    cwd: str
    """Where relative paths in the input start."""
    folder: str
    """The agent's own folder, where relative patterns start."""
    protected: tuple[str, ...] = ()
    """More files or folders that no allow rule may open to edits."""
    sandbox: Side | None = None
    """Where a confined agent's command runs. None if nothing confines the call."""
    cli: str | None = None
    """The CLI that made the call, if that is known."""

    @property
    def leaves_sandbox(self) -> bool:
        """Whether this is a command that a confined agent would run unconfined."""
        return self.sandbox == "outside" and self.parse().kind == "shell"

    def parse(self) -> ToolCall:
        return parse_call(self.tool, self.input, self.cwd or self.folder, self.cli)


def server_of(tool: str) -> str:
    """Return `mcp__server` for a tool of that server. Any other name is returned as it is."""
    return "__".join(tool.split("__")[:2])
