"""The operations on requests, rules and settings."""

from __future__ import annotations

import asyncio
import os

from control_room.model import Json
from control_room.server.control.operations import Call, Operation
from control_room.server.control.spooling import spool_list
from control_room.store import listings


class Pending(Operation):
    for_operator = False

    async def run(self, call: Call) -> object:
        return await asyncio.to_thread(spool_list, call.operator.pending())


class Approve(Operation):
    id: str
    input: Json | None = None
    always: bool = False
    rules: tuple[str, ...] = ()
    everyone: bool = False

    async def run(self, call: Call) -> object:
        if not self.always:
            await call.operator.approve(self.id, self.input)
            return {"id": self.id, "decision": "allow"}
        kept = await call.operator.approve_always(self.id, self.rules, everyone=self.everyone)
        return {"id": self.id, "decision": "allow", "rules": kept}


class Deny(Operation):
    id: str
    reason: str | None = None

    async def run(self, call: Call) -> object:
        await call.operator.deny(self.id, self.reason)
        return {"id": self.id, "decision": "deny"}


class Ask(Operation):
    for_operator = False
    waits = True
    tool: str
    input: Json
    cwd: str

    async def run(self, call: Call) -> object:
        decision = await call.agent.host.ask(self.tool, self.input, self.cwd)
        return {
            "behavior": "allow" if decision.behavior == "allow" else "deny",
            "input": self.input if decision.input is None else decision.input,
            "message": decision.message,
        }


class Audit(Operation):
    for_operator = False
    limit: int = 50
    search: str = ""
    agent: str | None = None

    async def run(self, call: Call) -> object:
        return await call.room.store.read(
            lambda db: spool_list(
                listings.decisions(db, self.limit, self.search.split(), self.agent)
            )
        )


class Rules(Operation):
    """All that is needed to list the rules in force, or to try a call against them."""

    for_operator = False

    async def run(self, call: Call) -> object:
        room = call.room
        agents = {
            agent.name: {"cwd": agent.cwd, "permissions": agent.settings.permissions}
            for agent in room.roster
        }
        settings = {"permissions": room.settings.value.permissions, "agents": agents}
        return {"settings": settings, "kept": room.gate.kept}


class Revoke(Operation):
    rule: str

    async def run(self, call: Call) -> object:
        return await call.operator.revoke(self.rule)


class Reload(Operation):
    """Without a digest it says what has changed. With the digest it gave, it applies that."""

    env: dict[str, str]
    digest: str | None = None

    async def run(self, call: Call) -> object:
        environ = {**os.environ, **self.env}
        if self.digest is None:
            return await call.operator.changes(environ)
        return await call.operator.reload(self.digest, environ)
