"""The routes that look at the team, and decide its requests, as the operator does."""

from __future__ import annotations

import asyncio
from typing import Any

from msgspec import Struct

from control_room.base.errors import RoomError
from control_room.compose import Room
from control_room.model import Json
from control_room.room.operator.local import Operator
from control_room.transports import HttpCall, HttpError, Route


class _Allow(Struct, tag="allow", tag_field="behavior", forbid_unknown_fields=True):
    """It is strict, since an edit under a misspelt key would approve the original."""

    input: Json | None = None
    reason: str | None = None


class _Deny(Struct, tag="deny", tag_field="behavior"):
    reason: str | None = None


_ANSWER: Any = _Allow | _Deny


class OperatorRoutes:
    def __init__(self, room: Room) -> None:
        self._room = room

    def routes(self) -> list[Route]:
        return [
            Route("GET", "/api/status", self._status, "read"),
            Route("GET", "/api/requests", self._pending, "read"),
            Route("POST", "/api/requests/{id}", self._decide, "decide"),
            Route("POST", "/api/agents/{name}/restart", self._restart, "admin"),
        ]

    def _operator(self, call: HttpCall) -> Operator:
        return Operator(self._room, f"http: {call.caller}")

    async def _status(self, call: HttpCall) -> object:
        operator, open_messages = self._operator(call), self._room.relay.open_messages
        agents = [
            {
                "name": agent.name,
                "state": agent.state,
                "queued": len(open_messages.waiting(agent.name)),
            }
            for agent in operator.agents()
        ]
        return {"room": operator.name, "agents": agents, "transports": operator.transports()}

    async def _pending(self, call: HttpCall) -> object:
        return {"requests": self._operator(call).pending()}

    async def _decide(self, call: HttpCall) -> object:
        answer, operator, id = await call.body(_ANSWER), self._operator(call), call.params["id"]
        try:
            if isinstance(answer, _Allow):
                await operator.approve(id, answer.input)
            else:
                await operator.deny(id, answer.reason)
        except RoomError as error:
            if self._room.requests.is_open(id):
                raise
            raise HttpError(409, "not_open", str(error)) from None
        return {"id": id, "decision": "allow" if isinstance(answer, _Allow) else "deny"}

    async def _restart(self, call: HttpCall) -> object:
        # A client that hangs up must not leave the agent stopped.
        await asyncio.shield(self._operator(call).restart(call.params["name"], fresh=True))
        return {"ok": True}
