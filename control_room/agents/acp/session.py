"""Opens or resumes a conversation with an ACP agent, and chooses its model and mode."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from control_room.agents import mcp_server
from control_room.agents.acp.errors import AgentRefusal
from control_room.agents.acp.fields import objects, part, text
from control_room.agents.profile import LaunchSetup
from control_room.base.errors import RoomError
from control_room.base.text import excerpt
from control_room.model import Json

if TYPE_CHECKING:
    from control_room.agents.acp.connection import AgentConnection

_OLDER_FORMS = {
    "model": ("models", "availableModels", "modelId", "session/set_model", "modelId"),
    "mode": ("modes", "availableModes", "id", "session/set_mode", "modeId"),
}
"""How an agent with no `configOptions` lists each setting, and how the setting is changed."""


class Session:
    """Holds one conversation in one process of an agent."""

    def __init__(self, connection: AgentConnection, id: str, offer: Json, *, resumed: bool) -> None:
        self.id = id
        self.resumed = resumed
        self.has_instructions = resumed
        self.model = text(_option(offer, "model"), "currentValue") or text(
            part(offer, "models"), "currentModelId"
        )
        self._connection = connection
        self._offer = offer

    @classmethod
    async def open(
        cls, connection: AgentConnection, greeting: Json, setup: LaunchSetup, wanted: str | None
    ) -> Session:
        """Return the `wanted` conversation if the agent can resume it, or else a new one."""
        variables = [name for name in mcp_server.VARIABLES if name in setup.env]
        env = [{"name": name, "value": setup.env[name]} for name in variables]
        server = {"name": mcp_server.NAME, **mcp_server.ENTRY, "env": env}
        place = {"cwd": str(setup.cwd), "mcpServers": [server]}
        if wanted and (method := _way_to_resume(greeting)):
            try:
                offer = await connection.request(method, sessionId=wanted, **place)
                return cls(connection, wanted, offer, resumed=True)
            except AgentRefusal as error:  # No code says that a conversation is lost.
                if error.needs_login:
                    raise
        offer = await connection.request("session/new", **place)
        if not (id := text(offer, "sessionId")):
            raise AgentRefusal("It named no conversation in its answer to session/new.")
        return cls(connection, id, offer, resumed=False)

    async def choose(self, category: str, value: str, key: str) -> None:
        """Set the `model` or the `mode`. `key` is the setting that asks for it."""
        section, listed, id_key, method, parameter = _OLDER_FORMS[category]
        option = _option(self._offer, category)
        older = [text(each, id_key) for each in objects(part(self._offer, section), listed)]
        offered = list(_values(option)) if option else older
        # An agent may know more models than it lists, and need list nothing when it resumes.
        may_work = (category == "model" or value in offered) if offered else self.resumed
        if not may_work:
            choices = f"Use one of {excerpt(', '.join(offered), 300)}" if offered else "Remove it"
            raise RoomError(f"The agent does not offer `{key}: {value}`. {choices}.")
        if option:
            method, change = "session/set_config_option", {"configId": option["id"], "value": value}
        else:
            change = {parameter: value}
        try:
            await self._connection.request(method, sessionId=self.id, **change)
        except AgentRefusal as error:
            raise RoomError(f"The agent refused `{key}: {value}`, so correct it. {error}") from None
        if category == "model":
            self.model = value

    async def prompt(self, *texts: str) -> Json:
        """Send a prompt, and return the agent's answer once it has stopped."""
        blocks = [{"type": "text", "text": each} for each in texts]
        return await self._connection.request("session/prompt", sessionId=self.id, prompt=blocks)

    async def cancel(self) -> None:
        await self._connection.notify("session/cancel", sessionId=self.id)


def _way_to_resume(greeting: Json) -> str | None:
    can = part(greeting, "agentCapabilities")
    if can.get("loadSession"):
        return "session/load"
    return None if part(can, "sessionCapabilities").get("resume") is None else "session/resume"


def _option(offer: Json, category: str) -> Json:
    options = objects(offer, "configOptions")
    return next((each for each in options if each.get("category") == category and "id" in each), {})


def _values(option: Json) -> Iterator[str]:
    """Yield the values of an option, which may come in groups."""
    for each in objects(option, "options"):
        yield from _values(each) if "options" in each else [text(each, "value")]
