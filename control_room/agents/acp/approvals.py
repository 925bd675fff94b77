"""Answers an ACP agent's permission requests during one turn.

An answer can only pick one of the agent's options. So a denial's reason, or an edit, becomes a
note, which the model gets in a further prompt once it has stopped.
"""

from __future__ import annotations

import asyncio

from control_room.agents.acp import calls
from control_room.agents.acp.fields import objects, text
from control_room.agents.grants import Grants, redo_request
from control_room.agents.headless import display
from control_room.agents.profile import LaunchSetup
from control_room.base.text import excerpt
from control_room.model import Json
from control_room.store.connection import StoreError

CANCELLED = {"outcome": {"outcome": "cancelled"}}


class Approvals:
    """Puts each request to the room, and keeps what the model has yet to be told."""

    def __init__(self, setup: LaunchSetup) -> None:
        self._setup = setup
        self._grants = Grants(setup.settings.cli)
        self._notes: dict[str, bool] = {}
        """Whether each note has been told. None is told twice, so a retry cannot loop."""
        self._open: set[asyncio.Task[bool]] = set()

    async def answer(self, request: Json, call: Json, agent: str) -> Json:
        """Return the answer to a request. No answer outlasts its one call."""
        allow, reject = (_option(request, kind) for kind in ("allow_once", "reject_once"))
        if allow is None:
            title = excerpt(text(call, "title"))
            why = f"The room refused `{title}`, since the agent offered no way to allow it once."
            self._setup.pane.show(why, display.WARNING)
            return reject or CANCELLED
        deciding = asyncio.create_task(self._allows(call, agent))
        self._open.add(deciding)
        try:
            await asyncio.wait([deciding])
        finally:
            self._open.discard(deciding)
            deciding.cancel()
        if deciding.cancelled() or isinstance(deciding.exception(), StoreError):
            return CANCELLED
        return allow if deciding.result() else reject or CANCELLED

    def withdraw(self) -> None:
        """Withdraw every open request."""
        for deciding in self._open:
            deciding.cancel()

    def take_notes(self) -> str:
        """Return what the model has not been told about its calls, which may be nothing."""
        new = [note for note, told in self._notes.items() if not told]
        self._notes = dict.fromkeys(self._notes, True)
        return "\n".join(new)

    async def _allows(self, asked: Json, agent: str) -> bool:
        host, cwd = self._setup.host, str(self._setup.cwd)
        call = calls.read_call(asked, agent, cwd)
        if not call.doubt and self._grants.take(call.tool, call.input | {"cwd": call.cwd}):
            return True
        if call.tool == calls.UNREAD:
            for guess in calls.possible_calls(asked, cwd):
                match = await host.check_rules(guess.tool, guess.input, guess.cwd)
                if match and match.decision == "deny":
                    return self._refuse(asked, match.reason)
        elif call.is_room_tool:
            match = await host.check_rules(call.tool, call.input, call.cwd)
            if match is None:
                return True
            if match.decision == "deny":
                return self._refuse(asked, match.reason)
        decision = await host.ask(call.tool, call.input, call.cwd, partial=call.doubt)
        if decision.behavior == "deny" and decision.message:
            return self._refuse(asked, decision.explanation())
        if decision.behavior == "allow" and decision.input not in (None, call.input):
            edited = decision.input or {}
            self._grants.add(call.tool, edited | {"cwd": call.cwd})
            self._notes[redo_request(call.tool, edited)] = False
            return False
        return decision.behavior == "allow"

    def _refuse(self, call: Json, reason: str) -> bool:
        self._notes.setdefault(f"About your call `{excerpt(text(call, 'title'))}`: {reason}", False)
        return False


def _option(request: Json, kind: str) -> Json | None:
    """Return the answer that picks the option of this kind, or None if there is no such option."""
    options = objects(request, "options")
    ids = [option.get("optionId") for option in options]
    for id, option in zip(ids, options, strict=True):
        if option.get("kind") == kind and isinstance(id, str) and ids.count(id) == 1:
            return {"outcome": {"outcome": "selected", "optionId": id}}
    return None
