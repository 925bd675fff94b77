"""Decides whether whoever asks for an action may have it."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from control_room.actions.action import Action, Row
from control_room.agents.roster import Roster
from control_room.base.errors import RoomError
from control_room.model import (
    EVERYONE,
    OPERATOR,
    SYSTEM,
    Json,
)
from control_room.model.events import Events, Notice
from control_room.permissions.gate import Gate
from control_room.relay.relay import Relay
from control_room.room.inbox.inbox import Inbox
from control_room.room.linking.linked_rooms import LinkedRooms
from control_room.store.connection import StoreError

log = logging.getLogger(__name__)
NEEDS_PANE = "This works only from an agent's pane, which says who is asking."
_NOT_AUDITED = ("env", "token")


async def _ignore_progress(text: str) -> None:
    pass


class Actor(msgspec.Struct, frozen=True):
    """Who asks for an action, and where."""

    surface: str
    """Where they are, as the audit log names it."""
    pane: str | None = None
    """For a process that was started from a pane, how to name it. None is the operator."""
    agent: str | None = None
    """The agent of that pane, if it is known."""
    channel: str | None = None
    oversees: Callable[[str], bool] | None = None
    """For a person in `channel`: whether its `approvals` covers an agent, or with `*` everyone."""
    progress: Callable[[str], Awaitable[None]] = _ignore_progress
    through_link: bool = False
    """They are the operator of a room that links this one."""

    def own_name(self) -> str:
        """Return `operator`, or the name of the agent whose pane asks."""
        if self.pane is None:
            return OPERATOR
        if self.agent is None:
            raise RoomError(NEEDS_PANE)
        return self.agent


@dataclass
class Authority:
    """Refuses what a pane may not do, and what a channel's `approvals` does not cover."""

    roster: Roster
    requests: LinkedRooms
    relay: Relay
    gate: Gate
    events: Events
    inbox: Inbox

    async def check(self, row: Row, action: Action[Any], actor: Actor) -> None:
        """Raise RoomError unless the actor may have this action."""
        if not row.panes:
            await self.require_operator(actor, row.name, action)
        if actor.oversees is None or row.about == "nobody":
            return
        fields = msgspec.structs.asdict(action)
        name = await self._agent_concerned(row, fields)
        if actor.oversees(name):
            return
        if row.about == "request":
            problem = f"Request {fields['id']} is not for #{actor.channel}"
        else:
            whom = "the whole room" if name == EVERYONE else name
            problem = f"#{actor.channel} has no say over {whom}"
        raise RoomError(f"{problem}: see its `approvals`.")

    async def require_operator(self, actor: Actor, name: str, request: msgspec.Struct) -> None:
        """Refuse a process from a pane, tell the operator, and audit the attempt."""
        if actor.pane is None:
            return
        text = f"{actor.pane} tried `{name}`, which only the operator may use. Refused."
        log.warning("%s", text)
        self.events.emit(Notice(text, "warning"))
        given = msgspec.structs.asdict(request)
        fields = {key: value for key, value in given.items() if key not in _NOT_AUDITED}
        with contextlib.suppress(StoreError):  # It is refused all the same.
            await self.gate.refuse(actor.pane, name, fields)
        raise RoomError(
            f"Only the operator may use `{name}`, and this process was started "
            "from an agent's pane. Run it in a terminal outside the room."
        )

    async def _agent_concerned(self, row: Row, fields: Json) -> str:
        """Return whom an action is about. When that is in doubt, it is about everyone."""
        match row.about:
            case "agent" if fields["agent"] not in (None, EVERYONE):
                agent = self.roster.find(fields["agent"])
                return agent.name if agent else str(fields["agent"])
            case "request":
                return (await self.requests.find(fields["id"])).agent
            case "item":
                agent_name = self.inbox.find(fields["id"]).agent
                return EVERYONE if agent_name == SYSTEM else agent_name
            case "message":
                for message in self.relay.waiting():
                    if fields["id"] in (message.id, message.post):
                        return message.sender
        return EVERYONE
