"""The operations on pairing. All are the operator's, so nothing from a pane can let anyone in."""

from __future__ import annotations

from control_room.server.control.operations import Call, Operation


class People(Operation):
    async def run(self, call: Call) -> object:
        return call.operator.pairings.people()


class Pair(Operation):
    code: str

    async def run(self, call: Call) -> object:
        return await call.operator.pairings.accept(self.code)


class Unpair(Operation):
    which: str

    async def run(self, call: Call) -> object:
        return {"revoked": await call.operator.pairings.revoke(self.which)}
