"""Serves the HTTP routes that show the team, decide its requests and carry out actions."""

from __future__ import annotations

import asyncio
import functools
from typing import Any

from msgspec import Struct

from control_room.actions.action import Operator, Row
from control_room.actions.subjects.requests import Approve, Deny
from control_room.actions.subjects.team import Restart
from control_room.actions.table import ROWS
from control_room.base.errors import RoomError, UsageError
from control_room.model import Json
from control_room.room.operator.dispatcher import Dispatcher
from control_room.transports import HttpCall, HttpError, Route


class _Allow(Struct, tag="allow", tag_field="behavior", forbid_unknown_fields=True):
    """An approval. It is strict, since an edit under a misspelt key would approve the original."""

    input: Json | None = None
    reason: str | None = None


class _Deny(Struct, tag="deny", tag_field="behavior"):
    reason: str | None = None


_ANSWER: Any = _Allow | _Deny


class OperatorRoutes:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._state = dispatcher.state

    def routes(self) -> list[Route]:
        return [
            Route("GET", "/api/status", self._status, "read"),
            Route("GET", "/api/requests", self._pending, "read"),
            Route("POST", "/api/requests/{id}", self._decide, "decide"),
            Route("POST", "/api/agents/{name}/restart", self._restart, "admin"),
            *(
                Route(
                    "POST", f"/api/actions/{row.name}", functools.partial(self._do, row), row.http
                )
                for row in ROWS
                if row.http
            ),
        ]

    def _operator(self, call: HttpCall) -> Operator:
        return self._dispatcher.operator(f"http: {call.caller}")

    async def _do(self, row: Row, call: HttpCall) -> object:
        fields = await call.body(Json) if await call.request.read() else {}
        try:
            action = row.parse(fields)
        except UsageError as error:
            raise HttpError(400, "bad_request", str(error)) from None
        # A client that hangs up must not leave an action half done.
        return {"result": await asyncio.shield(self._operator(call).do(action))}

    async def _status(self, call: HttpCall) -> object:
        state = self._state
        agents = [
            {"name": agent.name, "state": agent.state, "queued": state.queued(agent.name)}
            for agent in state.agents()
        ]
        return {"room": state.name, "agents": agents, "transports": state.transports()}

    async def _pending(self, call: HttpCall) -> object:
        return {"requests": self._state.pending()}

    async def _decide(self, call: HttpCall) -> object:
        answer = await call.body(_ANSWER)
        operator, id = self._operator(call), call.params["id"]
        try:
            if isinstance(answer, _Allow):
                return await operator.do(Approve(id, answer.input))
            return await operator.do(Deny(id, answer.reason))
        except RoomError as error:
            if any(request.id == id for request in self._state.pending()):
                raise
            raise HttpError(409, "not_open", str(error)) from None

    async def _restart(self, call: HttpCall) -> object:
        # A client that hangs up must not leave the agent stopped.
        await asyncio.shield(self._operator(call).do(Restart(call.params["name"], fresh=True)))
        return {"ok": True}
