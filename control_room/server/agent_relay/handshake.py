"""Handles the frames that open, test and close a connection."""

from __future__ import annotations

from msgspec import Struct

from control_room.base.errors import RoomError
from control_room.base.text import excerpt
from control_room.model import Client
from control_room.server.agent_relay.frames import HEARTBEAT, MAX_FRAME, Envelope, frame
from control_room.server.agent_relay.identity import Forbidden
from control_room.server.agent_relay.peer import Handler, Peer
from control_room.server.agent_relay.session import Sessions


class _Resume(Struct):
    resume_token: str | None = None


class _Hello(Struct, rename="camel"):
    agent: str
    entity_type: str = "agent"
    cli: str | None = None
    session: _Resume | None = None


class HandshakeFrames:
    """Gives each client that says HELLO a session."""

    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions

    def handlers(self) -> dict[str, Handler]:
        return {"HELLO": self._hello, "BYE": _bye, "PING": _ping}

    def _hello(self, peer: Peer, envelope: Envelope) -> None:
        connection = peer.connection
        if peer.name:
            raise RoomError("Unexpected HELLO")
        hello = envelope.read(_Hello)
        token = hello.session.resume_token if hello.session else None
        if agent := peer.caller.agent:
            session = self._sessions.connect_pane(agent, token)
        else:
            # A process that cannot be traced may come from a pane, and must not pass for a person.
            peer.is_person = hello.entity_type == "user" and peer.caller.is_operator
            cli = hello.cli and excerpt(hello.cli)
            client = Client(name=hello.agent, connected=True, cli=cli, person=peer.is_person)
            try:
                session = self._sessions.connect_client(client, token)
            except RoomError as error:
                connection.error("UNAUTHORIZED", str(error), envelope, fatal=True)
                return
        if token and token != session.token:
            connection.error("RESUME_TOO_OLD", "That session is over. Waiting mail still comes.")
        peer.name = session.name
        connection.session = session
        server = {"max_frame_bytes": MAX_FRAME, "heartbeat_ms": int(HEARTBEAT * 1000)}
        welcome = {"session_id": session.id, "resume_token": session.token, "server": server}
        connection.write(frame("WELCOME", welcome))
        session.attach(connection)
        if session.name.casefold() != hello.agent.casefold():
            raise Forbidden(f"This process runs in {session.name}'s pane, so it speaks as that.")


def _bye(peer: Peer, envelope: Envelope) -> None:
    peer.connection.close()


def _ping(peer: Peer, envelope: Envelope) -> None:
    peer.connection.write(frame("PONG", envelope.payload or {}))
