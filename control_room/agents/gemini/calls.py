"""Works out which call a permission notice is about. No I/O.

The hook before a tool has the call's input, but comes before Gemini CLI knows whether it will ask.
The notice that it will ask has only a summary. Calls that run side by side can share a summary,
such as two uses of one MCP tool. Then no dialog can be told from the others, so each is approved
only if all of those calls are.
"""

from __future__ import annotations

import asyncio
import posixpath
from dataclasses import dataclass

from control_room.agents.grants import same_effect
from control_room.model import Decision, Json
from control_room.vendors import tool_spec

ANSWERABLE = ("exec", "edit", "mcp", "info")
"""The kinds of dialog whose first choice is `Allow once`. Questions and plans stay in the pane."""


@dataclass(eq=False)
class Call:
    """Holds a call that Gemini CLI has announced, and our decision on it."""

    event: Json
    approved: bool = False
    noticed: bool = False
    decision: asyncio.Task[Decision] | None = None

    @property
    def tool(self) -> str:
        return str(self.event["tool_name"])

    @property
    def input(self) -> Json:
        return dict(self.event["tool_input"])


class Calls:
    """Holds the announced calls that have not finished."""

    def __init__(self) -> None:
        self._open: list[Call] = []

    def add(self, call: Call) -> None:
        self._open.append(call)

    def finished(self, tool: str, input: Json) -> None:
        for call in self._open:
            if call.tool == tool and same_effect(tool, call.input, input):
                self._open.remove(call)
                return

    @property
    def delegating(self) -> bool:
        """Return whether a subagent is at work. Its hooks look like the agent's own."""
        return any(call.tool == "invoke_agent" for call in self._open)

    def clear(self) -> None:
        self._open.clear()

    def match_notice(self, details: Json) -> list[Call]:
        """Return the calls that a notice may be about. They stay until each has had a notice."""
        found = [call for call in self._open if _fits(call, details)]
        if waiting := [call for call in found if not call.noticed]:
            waiting[0].noticed = True
        if len(waiting) <= 1:
            self._open = [call for call in self._open if call not in found]
        return found


def _fits(call: Call, details: Json) -> bool:
    input, server = call.input, call.event.get("mcp_context")
    kind = tool_spec(call.tool).kind
    match details.get("type"):
        case "exec":
            return kind == "shell" and input.get("command") == details.get("command")
        case "edit":
            # Gemini CLI may correct the folder, or resolve a link in it.
            names = (input.get("file_path"), details.get("filePath"))
            return (
                kind in ("write", "edit") and len({posixpath.basename(str(n)) for n in names}) == 1
            )
        case "mcp" if server:
            named = details.get("serverName"), details.get("toolName")
            return (server.get("server_name"), server.get("tool_name")) == named
        case "info" if details.get("urls"):
            return kind == "fetch"
        case "info":
            return kind not in ("shell", "fetch", "write", "edit") and not server
    return False
