"""Handles the frames that spawn and release agents."""

from __future__ import annotations

from collections.abc import Callable

from msgspec import Struct

from control_room.base.errors import RoomError
from control_room.base.lifetime import Lifetime
from control_room.base.text import excerpt
from control_room.model import Json
from control_room.model.events import AgentChanged, Event, Events
from control_room.relay import commands
from control_room.relay.directory import bare
from control_room.relay.relay import Relay
from control_room.room.team.spawning import Spawning, describe_start
from control_room.server.agent_relay.frames import Envelope, frame, now_ms, present
from control_room.server.agent_relay.identity import NOBODY
from control_room.server.agent_relay.peer import Handler, Peer
from control_room.server.agent_relay.shadows import Shadow, Shadows


class _Spawn(Struct, rename="camel"):
    name: str
    cli: str
    task: str = ""
    model: str | None = None
    cwd: str | None = None
    spawner_name: str | None = None
    shadow_of: str | None = None


class _Release(Struct):
    name: str


class TeamFrames:
    """Spawns and releases agents for a client, and tells it the result."""

    def __init__(
        self, spawning: Spawning, relay: Relay, shadows: Shadows, events: Events, lifetime: Lifetime
    ) -> None:
        self._spawning = spawning
        self._relay = relay
        self._shadows = shadows
        self._lifetime = lifetime
        self._on_ready: dict[str, Callable[[], None]] = {}
        events.subscribe(self._on_event)

    def handlers(self) -> dict[str, Handler]:
        return {"SPAWN": self._spawn, "RELEASE": self._release}

    def _spawn(self, peer: Peer, envelope: Envelope) -> None:
        asked = envelope.read(_Spawn)
        who = _requester(peer, envelope, asked.spawner_name)
        command = commands.Spawn(bare(asked.name), asked.cli, asked.task, asked.model, asked.cwd)

        async def spawn() -> None:
            try:
                agent = await self._spawning.spawn(who, command)
            except RoomError as error:
                text = f"Could not spawn {excerpt(asked.name)}. {error}"
                self._report(peer, envelope, who, text, {"name": asked.name, "error": str(error)})
                return
            primary = self._relay.directory.find(asked.shadow_of) if asked.shadow_of else None
            if primary:
                self._shadows.bind(primary, agent.name, Shadow(incoming=True, outgoing=True))
            result = {"name": agent.name, "pid": agent.pane.pid}
            self._report(peer, envelope, who, describe_start(agent), result)
            ready = {"name": agent.name, "cli": agent.cli}
            self._on_ready[agent.name] = lambda: peer.connection.write(
                frame("AGENT_READY", ready | {"connectedAt": now_ms()})
            )

        peer.connection.later(spawn(), envelope)

    def _release(self, peer: Peer, envelope: Envelope) -> None:
        name = envelope.read(_Release).name
        who = _requester(peer, envelope)

        async def release() -> None:
            try:
                released = await self._spawning.release(who, name)
            except RoomError as error:
                text = f"Could not release {excerpt(name)}. {error}"
                self._report(peer, envelope, who, text, {"name": name, "error": str(error)})
            else:
                self._report(peer, envelope, who, f"Released {released}.", {"name": released})

        peer.connection.later(release(), envelope)

    def _report(self, peer: Peer, envelope: Envelope, who: str, text: str, result: Json) -> None:
        """Write the result. A client that did not stay for it gets `text` as a message."""
        result |= {"replyTo": envelope.id, "success": "error" not in result}
        peer.connection.write(frame(f"{envelope.type}_RESULT", present(result)))
        has_left = peer.connection.finished
        if has_left and self._relay.directory.find(who) and not self._lifetime.stopping:
            self._relay.note(who, text)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, AgentChanged) and event.state in ("idle", "working"):
            announce = self._on_ready.pop(event.name, None)
            if announce:
                announce()


def _requester(peer: Peer, envelope: Envelope, claimed: str | None = None) -> str:
    has_name = peer.caller.agent or claimed or envelope.sender or peer.name
    return peer.actor(envelope, claimed) if has_name else NOBODY
