"""Handles the actions that send messages, and steer those that wait."""

from __future__ import annotations

from dataclasses import dataclass

from control_room.actions.subjects.messages import (
    Continue,
    ContinueLeftovers,
    ContinueLoops,
    Posted,
    Send,
    Steer,
)
from control_room.base.errors import UsageError
from control_room.model import (
    Leftover,
    Message,
)
from control_room.relay.draft import Draft
from control_room.relay.relay import Relay
from control_room.relay.steering import Steering
from control_room.room.operator.authority import Actor
from control_room.room.operator.dispatcher import handles
from control_room.room.team.recovery import Recovery


@dataclass
class MessageHandlers:
    relay: Relay
    steering: Steering
    recovery: Recovery

    @handles(Send)
    async def send(self, action: Send, actor: Actor) -> Posted:
        post = await self.relay.send(Draft(actor.own_name(), action.to, action.text, action.thread))
        first = post[0]
        return Posted(first.id, first.status, first.reason, [message.id for message in post])

    @handles(Steer)
    async def steer(self, action: Steer, actor: Actor) -> list[Message]:
        match action.action:
            case "pass":
                return await self.steering.let_pass(action.id)
            case "drop":
                return await self.steering.drop(action.id, action.value)
            case "resend":
                return await self.steering.resend(action.id, action.value)
            case _ if action.value is None:
                raise UsageError(f"`message {action.action}` needs a value after the id.")
            case "edit":
                return await self.steering.edit(action.id, action.value)
            case "redirect":
                return await self.steering.redirect(action.id, action.value)

    @handles(ContinueLoops)
    async def continue_loops(self, action: ContinueLoops, actor: Actor) -> list[Message]:
        return await self.steering.release("loop")

    @handles(ContinueLeftovers)
    async def continue_leftovers(self, action: ContinueLeftovers, actor: Actor) -> None:
        if action.discard:
            await self.recovery.discard()
        else:
            await self.recovery.carry_on()

    @handles(Continue)
    async def continue_all(self, action: Continue, actor: Actor) -> list[Leftover]:
        loops = self.steering.held("loop")
        unfinished = self.recovery.leftovers() + [
            Leftover(kind="message", id=m.id, agent=m.to, text=m.body, created=m.created)
            for m in loops
        ]
        if action.discard:
            for message in loops:
                await self.steering.drop(message.id, "it was part of a loop")
        else:
            await self.steering.release("loop")
        await self.continue_leftovers(ContinueLeftovers(action.discard), actor)
        return unfinished
