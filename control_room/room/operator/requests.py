"""Handles the actions that decide requests and keep rules."""

from __future__ import annotations

from dataclasses import dataclass

from control_room.actions.subjects.requests import (
    Approve,
    Decided,
    Deny,
    FindDecision,
    OfferRules,
    RevokeRule,
)
from control_room.model import (
    OPERATOR,
    AuditEntry,
    Decision,
    KeptRule,
)
from control_room.permissions.gate import Gate
from control_room.permissions.queue import RequestQueue
from control_room.room.operator.authority import Actor
from control_room.room.operator.dispatcher import handles
from control_room.store.store import Store


@dataclass
class RequestHandlers:
    requests: RequestQueue
    gate: Gate
    store: Store

    @handles(Approve)
    async def approve(self, action: Approve, actor: Actor) -> Decided:
        if action.always:
            request = await self.requests.find(action.id)
            decision = Decision(behavior="allow", by=OPERATOR, surface=actor.surface)
            kept = await self.gate.allow_always(
                request, action.rules, decision, everyone=action.everyone
            )
            return Decided(action.id, "allow", kept)
        if action.input is not None:
            await self.gate.check_edit(await self.requests.find(action.id), action.input)
        decision = Decision(
            behavior="allow", by=OPERATOR, surface=actor.surface, input=action.input
        )
        await self.requests.decide(action.id, decision)
        return Decided(action.id, "allow")

    @handles(Deny)
    async def deny(self, action: Deny, actor: Actor) -> Decided:
        decision = Decision(
            behavior="deny", by=OPERATOR, surface=actor.surface, message=action.reason
        )
        await self.requests.decide(action.id, decision)
        return Decided(action.id, "deny")

    @handles(OfferRules)
    async def offer_rules(self, action: OfferRules, actor: Actor) -> list[tuple[str, ...]]:
        return await self.gate.offers(await self.requests.find(action.id))

    @handles(FindDecision)
    async def find_decision(self, action: FindDecision, actor: Actor) -> AuditEntry | None:
        entries = await self.store.audit(200, [action.id], None)
        return next((entry for entry in entries if entry.id == action.id), None)

    @handles(RevokeRule)
    async def revoke_rule(self, action: RevokeRule, actor: Actor) -> list[KeptRule]:
        return await self.gate.revoke(action.rule)
