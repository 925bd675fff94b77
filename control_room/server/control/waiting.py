"""Answers the operations that wait: for a decision, for an answer, or for messages."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

import msgspec

from control_room.base.errors import RoomError
from control_room.model import (
    Json,
)
from control_room.relay.draft import Draft
from control_room.relay.relay import Relay
from control_room.server.control.operations import Call, NoFields, operation
from control_room.store.store import Store


class Hook(msgspec.Struct):
    event: Json


class Ask(msgspec.Struct):
    tool: str
    input: Json
    cwd: str


class Await(msgspec.Struct):
    to: str
    text: str
    thread: str | None = None
    seconds: float = 0


@dataclass
class WaitingService:
    relay: Relay
    store: Store

    @operation("hook", Hook, waits=True, bare=True)
    async def hook(self, request: Hook, call: Call) -> object:
        if call.agent.profile is None:  # An empty answer would let a tool run unchecked.
            raise RoomError(f"{call.agent.name} is no longer running.")
        answer = await call.agent.profile.hook(request.event)
        await call.agent.host.checkpoint_taken()
        return answer

    @operation("listen", waits=True)
    async def listen(self, request: NoFields, call: Call) -> object:
        """Stream an agent's prompts to Claude Code's plugin."""
        profile = call.agent.profile
        if profile is None:
            raise RoomError(f"{call.agent.name} is no longer running.")
        prompts: asyncio.Queue[Json] = asyncio.Queue()
        disconnect = profile.connect_plugin(prompts.put_nowait)
        try:
            while True:
                await call.stream(await prompts.get())
        finally:
            disconnect()

    @operation("ask", Ask, waits=True)
    async def ask(self, request: Ask, call: Call) -> object:
        decision = await call.agent.host.ask(request.tool, request.input, request.cwd)
        return {
            "behavior": "allow" if decision.behavior == "allow" else "deny",
            "input": request.input if decision.input is None else decision.input,
            "message": decision.message,
        }

    @operation("await", Await, waits=True)
    async def send_and_await(self, request: Await, call: Call) -> object:
        """Return the answer to a message. If the client hangs up, it comes as a message."""
        sender = call.actor.own_name()
        post = await self.relay.send(
            Draft(sender, request.to, request.text, request.thread, request.seconds)
        )
        answer = await self.relay.awaits.listen(post[0], consume=True)
        await self.store.caught_up()
        return {
            "id": answer.reply_to,
            "status": "answered",
            "answer": answer.body,
            "from": answer.sender,
        }
