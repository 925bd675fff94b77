"""The operations behind the MCP server. Whoever starts that, it is never the operator."""

from __future__ import annotations

from msgspec import Struct

from control_room.base.errors import RoomError
from control_room.base.text import excerpt, suggestion
from control_room.compose import Room
from control_room.model import Client, Json
from control_room.room.agent_tools import chat_tools, tools  # noqa: F401 (defines tools)
from control_room.server.control.operations import Call, operation


class FromServer(Struct, kw_only=True):
    guest: str = ""
    """The name that it claims. A pane's own name counts instead."""
    channel: str = ""
    pulls: bool = False


class Tool(FromServer):
    tool: str
    arguments: Json


class Receipt(FromServer):
    ids: list[str]


class Prompt(FromServer):
    tool_name: str
    description: str
    input_preview: str


class ToolService:
    def __init__(self, room: Room) -> None:
        self._room = room

    @operation("tool", Tool, waits=True)
    async def tool(self, request: Tool, call: Call) -> object:
        tool, user = tools.decode(request.tool, request.arguments), self._user(request, call)
        value = await tool.run(user)
        await self._room.store.caught_up()
        return {"value": value, "carries": user.carries}

    @operation("receipt", Receipt)
    async def receipt(self, request: Receipt, call: Call) -> object:
        return len(self._room.mailboxes.settle(self._user(request, call).name, request.ids))

    @operation("join", FromServer, waits=True)
    async def join(self, request: FromServer, call: Call) -> None:
        await self._room.claude_sessions.serve(self._outsider(request, call), call.stream)

    @operation("prompt", Prompt, waits=True)
    async def prompt(self, request: Prompt, call: Call) -> object:
        name = self._outsider(request, call).name
        return await self._room.claude_sessions.ask(
            name, request.tool_name, request.description, request.input_preview
        )

    def _user(self, request: FromServer, call: Call) -> tools.User:
        channels = self._room.relay.directory.channels
        if request.channel and request.channel not in channels:
            names = [f"#{name}" for name in channels]
            raise RoomError(
                f"There is no channel #{excerpt(request.channel)}."
                f"{suggestion(f'#{request.channel}', names)} The room has {', '.join(names)}."
            )
        caller = call.caller.agent or self._client(request, call)
        return tools.User(self._room, caller.name, request.channel or None)

    def _client(self, request: FromServer, call: Call) -> Client:
        room = self._room
        if not request.guest:
            raise RoomError("This server has lost its pane. Restart the agent.")
        client = room.clients.find(request.guest)
        if client is None or (request.pulls and not client.polls and not client.connected):
            client = room.clients.admit(Client(name=request.guest, cli="mcp", polls=True))
        if request.channel and room.relay.directory.join(client.name, request.channel):
            room.clients.changed()
        return client

    def _outsider(self, request: FromServer, call: Call) -> Client:
        if agent := call.caller.agent:
            raise RoomError(
                f"This is {agent.name}'s pane, and --channel bridges only a program outside the "
                "room. Give the agent `channels:` in agents.yaml."
            )
        self._user(request, call)
        return self._client(request, call)
