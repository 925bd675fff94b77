"""The control socket's operations on sign-ins. All are the operator's, so a pane gets no link."""

from __future__ import annotations

import re

from control_room.base.errors import UsageError
from control_room.room.access import origins
from control_room.room.access.browsers import LINK_SECONDS
from control_room.server.control.operations import Call, Operation


class Web(Operation):
    origin: str | None = None

    async def run(self, call: Call) -> object:
        origin = self.origin and self.origin.removesuffix("/")
        if origin and (settings := call.room.settings.value.port()):
            if not (found := re.fullmatch(r"https?://([\w.:\[\]-]+)", origin)):
                raise UsageError("--url is a scheme and a host, as in https://box.example:8443")
            if objection := origins.objection(settings, found[1], None):
                raise UsageError(objection)
        return {"url": await call.operator.web_link(origin), "expires_in": LINK_SECONDS}


class Browsers(Operation):
    async def run(self, call: Call) -> object:
        return await call.operator.browsers()


class RevokeBrowser(Operation):
    id: str | None

    async def run(self, call: Call) -> object:
        return await call.operator.sign_out(self.id)
