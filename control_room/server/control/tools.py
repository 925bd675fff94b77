"""The operations behind the MCP server. Whoever starts that, it is never the operator."""

from __future__ import annotations

from control_room.base.errors import RoomError
from control_room.base.text import excerpt, suggestion
from control_room.model import Client, Json
from control_room.room.agent_tools import chat_tools, tools  # noqa: F401 (defines tools)
from control_room.server.control.operations import Call, Operation


class _FromServer(Operation, kw_only=True):
    for_operator = False
    guest: str = ""
    """The name that it claims. A pane's own name counts instead."""
    channel: str = ""
    pulls: bool = False

    def user(self, call: Call) -> tools.User:
        channels = call.room.relay.directory.channels
        if self.channel and self.channel not in channels:
            names = [f"#{name}" for name in channels]
            raise RoomError(
                f"There is no channel #{excerpt(self.channel)}."
                f"{suggestion(f'#{self.channel}', names)} The room has {', '.join(names)}."
            )
        caller = call.caller.agent or self.client(call)
        return tools.User(call.room, caller.name, self.channel or None)

    def client(self, call: Call) -> Client:
        room = call.room
        if not self.guest:
            raise RoomError("This server has lost its pane. Restart the agent.")
        client = room.clients.find(self.guest)
        if client is None or (self.pulls and not client.polls and not client.connected):
            client = room.clients.admit(Client(name=self.guest, cli="mcp", polls=True))
        if self.channel and room.relay.directory.join(client.name, self.channel):
            room.clients.changed()
        return client

    def outsider(self, call: Call) -> Client:
        if agent := call.caller.agent:
            raise RoomError(
                f"This is {agent.name}'s pane, and --channel bridges only a program outside the "
                "room. Give the agent `channels:` in agents.yaml."
            )
        self.user(call)
        return self.client(call)


class Tool(_FromServer):
    waits = True
    tool: str
    arguments: Json

    async def run(self, call: Call) -> object:
        tool, user = tools.decode(self.tool, self.arguments), self.user(call)
        value = await tool.run(user)
        await call.room.store.caught_up()
        return {"value": value, "carries": user.carries}


class Receipt(_FromServer):
    ids: list[str]

    async def run(self, call: Call) -> object:
        return len(call.room.mailboxes.settle(self.user(call).name, self.ids))


class Join(_FromServer):
    waits = True

    async def run(self, call: Call) -> None:
        await call.room.claude_sessions.serve(self.outsider(call), call.stream)


class Prompt(_FromServer):
    waits = True
    tool_name: str
    description: str
    input_preview: str

    async def run(self, call: Call) -> object:
        name = self.outsider(call).name
        return await call.room.claude_sessions.ask(
            name, self.tool_name, self.description, self.input_preview
        )
