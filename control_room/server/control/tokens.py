"""The operations on tokens. All are the operator's, so nothing from a pane can make one."""

from __future__ import annotations

import msgspec

from control_room.server.control.operations import Call, Operation
from control_room.transports import Scope


class CreateToken(Operation):
    scopes: tuple[Scope, ...]
    label: str

    async def run(self, call: Call) -> object:
        token, grant = await call.room.tokens.create(self.scopes, self.label)
        return {"token": token, "url": call.room.http_url} | msgspec.to_builtins(grant)


class RevokeToken(Operation):
    token: str | None

    async def run(self, call: Call) -> object:
        return {"revoked": await call.room.tokens.revoke(self.token)}


class Tokens(Operation):
    async def run(self, call: Call) -> object:
        return call.room.tokens.grants()
