"""Answers the MCP server's operations. That server never acts as the operator."""

from __future__ import annotations

from msgspec import Struct

from control_room.base.errors import RoomError
from control_room.base.text import excerpt, suggestion
from control_room.model import Client, Json
from control_room.relay.directory import Directory
from control_room.room.agent_tools.toolbox import Toolbox, User
from control_room.room.clients.claude_sessions import ClaudeSessions
from control_room.room.clients.mailboxes import Mailboxes
from control_room.room.clients.registry import ClientRegistry
from control_room.server.control.operations import Call, operation
from control_room.store.store import Store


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
    """Runs tools for an MCP server, and connects outside Claude Code sessions to a channel."""

    def __init__(
        self,
        toolbox: Toolbox,
        clients: ClientRegistry,
        directory: Directory,
        mailboxes: Mailboxes,
        claude_sessions: ClaudeSessions,
        store: Store,
    ) -> None:
        self._clients = clients
        self._directory = directory
        self._mailboxes = mailboxes
        self._claude_sessions = claude_sessions
        self._store = store
        self._toolbox = toolbox

    @operation("tool", Tool, waits=True)
    async def tool(self, request: Tool, call: Call) -> object:
        run = self._toolbox.prepare(request.tool, request.arguments)
        user = self._user(request, call)
        value = await run(user)
        await self._store.caught_up()
        return {"value": value, "carries": user.carries}

    @operation("receipt", Receipt)
    async def receipt(self, request: Receipt, call: Call) -> object:
        return len(self._mailboxes.settle(self._user(request, call).name, request.ids))

    @operation("join", FromServer, waits=True)
    async def join(self, request: FromServer, call: Call) -> None:
        await self._claude_sessions.serve(self._outsider(request, call), call.stream)

    @operation("prompt", Prompt, waits=True)
    async def prompt(self, request: Prompt, call: Call) -> object:
        name = self._outsider(request, call).name
        return await self._claude_sessions.ask(
            name, request.tool_name, request.description, request.input_preview
        )

    def _user(self, request: FromServer, call: Call) -> User:
        channels = self._directory.channels
        if request.channel and request.channel not in channels:
            names = [f"#{name}" for name in channels]
            raise RoomError(
                f"There is no channel #{excerpt(request.channel)}."
                f"{suggestion(f'#{request.channel}', names)} The room has {', '.join(names)}."
            )
        caller = call.caller.agent or self._client(request, call)
        return User(caller.name, caller.name in self._directory.outside, request.channel or None)

    def _client(self, request: FromServer, call: Call) -> Client:
        if not request.guest:
            raise RoomError("This server has lost its pane. Restart the agent.")
        client = self._clients.find(request.guest)
        if client is None or (request.pulls and not client.polls and not client.connected):
            client = self._clients.admit(Client(name=request.guest, cli="mcp", polls=True))
        if request.channel and self._directory.join(client.name, request.channel):
            self._clients.changed()
        return client

    def _outsider(self, request: FromServer, call: Call) -> Client:
        if agent := call.caller.agent:
            raise RoomError(
                f"This is {agent.name}'s pane, and --channel bridges only a program outside the "
                "room. Give the agent `channels:` in agents.yaml."
            )
        self._user(request, call)
        return self._client(request, call)
