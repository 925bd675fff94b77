"""Serves the Claude Code sessions outside the room that have joined a channel.

Claude Code does not acknowledge a channel's message, and drops it in silence where channels are
off. So sending one only claims it, and the model's `reply` or `done` is the receipt.
"""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable

import msgspec
from msgspec.structs import replace

from control_room.base.errors import RoomError
from control_room.base.lifetime import Lifetime
from control_room.model import Client, Json, Message
from control_room.permissions.gate import Gate
from control_room.permissions.previews import read_preview
from control_room.relay.envelope import MOST_ATTEMPTS
from control_room.relay.relay import Relay
from control_room.room.clients.mailboxes import CLAIM_LASTS, Mailboxes, shown
from control_room.room.clients.registry import ClientRegistry

_PREVIEW = (
    "This is a preview from a Claude Code outside the room, and may be cut short or masked. The "
    "whole call is in its own terminal. It cannot be edited, and an answer given there comes first."
)


class ClaudeSessions:
    def __init__(
        self,
        clients: ClientRegistry,
        mailboxes: Mailboxes,
        relay: Relay,
        gate: Gate,
        lifetime: Lifetime,
    ) -> None:
        self._clients = clients
        self._mailboxes = mailboxes
        self._relay = relay
        self._gate = gate
        self._lifetime = lifetime
        self._joined: set[str] = set()

    def __contains__(self, name: str) -> bool:
        return name in self._joined

    def unconfirmed(self, name: str) -> list[Message]:
        return self._mailboxes.claimed(name) if name in self else []

    async def serve(self, client: Client, send: Callable[[Json], Awaitable[None]]) -> None:
        """Pass a client its mail until cancelled. What it has not confirmed by then comes back."""
        name = client.name
        if client.connected:
            raise RoomError(f"{name} is connected already. Start this one with another --name.")
        self._joined.add(name)
        try:
            self._clients.admit(replace(client, connected=True, polls=False))
            await send({"joined": name})
            while True:
                await self._mailboxes.wait_for(name, lambda _: True)
                await self._relay.open_messages.until_stored()
                for message in self._mailboxes.unread(name)[:1]:
                    await self._pass_on(message, send)
        finally:
            self._joined.remove(name)
            if not self._lifetime.stopping and (known := self._clients.find(name)):
                self._mailboxes.give_back(self._mailboxes.claimed(name))
                self._clients.admit(replace(known, connected=False))
                self._gate.withdraw_all(name, f"{name} has disconnected")

    async def _pass_on(self, message: Message, send: Callable[[Json], Awaitable[None]]) -> None:
        name = message.to
        if message.attempts >= MOST_ATTEMPTS:
            why = f"{name} was sent it {message.attempts} times, and never confirmed it"
            self._relay.fail([message], why)
            return
        await self._mailboxes.claim([message], CLAIM_LASTS, f"sent; {name} has not confirmed it")
        await send(_notification(message))

    async def ask(self, name: str, tool: str, description: str, preview: str) -> str:
        """Return the decision on a session's prompt. A denial's reason follows as a message."""
        input = read_preview(preview, {"description": description, "preview": preview})
        decision = await self._gate.ask(name, tool, input, "", partial=_PREVIEW)
        if decision.behavior == "deny" and decision.message:
            await self._relay.tell(name, f"About your {tool} call. {decision.explanation()}")
        return decision.behavior


def _notification(message: Message) -> Json:
    """Return a message as Claude Code takes it: with text values and plain keys."""
    fields = shown(message)
    content = fields.pop("text")
    meta = {
        re.sub(r"\W", "_", key, flags=re.ASCII): (
            value if isinstance(value, str) else msgspec.json.encode(value).decode()
        )
        for key, value in reversed(
            fields.items()
        )  # Ours win over a chat's key that is spelt alike.
    }
    return {"content": content, "meta": meta}
