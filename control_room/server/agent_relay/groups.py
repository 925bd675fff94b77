"""Handles the frames that join and leave topics and channels, and bind shadows."""

from __future__ import annotations

from collections.abc import Collection

from msgspec import Struct

from control_room.base.errors import RoomError
from control_room.config.current import CurrentSettings
from control_room.relay.directory import Directory
from control_room.room.clients.registry import ClientRegistry
from control_room.server.agent_relay import translate
from control_room.server.agent_relay.frames import Envelope, Word, frame
from control_room.server.agent_relay.identity import Forbidden
from control_room.server.agent_relay.peer import Handler, Peer
from control_room.server.agent_relay.session import Sessions
from control_room.server.agent_relay.shadows import Shadow, Shadows

MAX_GROUPS = 1000


class _Topic(Struct):
    topic: Word | None = None


class _Membership(Struct):
    channel: str
    member: str | None = None


class _Shadowing(Struct, rename="camel"):
    primary_agent: Word
    receive_incoming: bool = True
    receive_outgoing: bool = True


class GroupFrames:
    """Changes which topics, channels and names a client gets messages from."""

    def __init__(
        self,
        directory: Directory,
        clients: ClientRegistry,
        settings: CurrentSettings,
        sessions: Sessions,
        shadows: Shadows,
    ) -> None:
        self._directory = directory
        self._clients = clients
        self._settings = settings
        self._sessions = sessions
        self._shadows = shadows

    def handlers(self) -> dict[str, Handler]:
        return {
            "SUBSCRIBE": self._subscription,
            "UNSUBSCRIBE": self._subscription,
            "CHANNEL_JOIN": self._membership,
            "CHANNEL_LEAVE": self._membership,
            "SHADOW_BIND": self._shadowing,
            "SHADOW_UNBIND": self._shadowing,
        }

    def _subscription(self, peer: Peer, envelope: Envelope) -> None:
        topic = envelope.topic or envelope.read(_Topic).topic
        if not topic:
            raise RoomError(f"{envelope.type} needs a topic.")
        if envelope.type == "SUBSCRIBE":
            _check_space(self._directory.topics, topic, "topics")
            self._directory.subscribe(peer.actor(envelope), topic)
        else:
            self._directory.unsubscribe(peer.actor(envelope), topic)
        self._clients.changed()

    def _membership(self, peer: Peer, envelope: Envelope) -> None:
        directory = self._directory
        asked = envelope.read(_Membership)
        channel = translate.channel_name(asked.channel)
        name = peer.actor(envelope)
        if asked.member and directory.find(asked.member) != name:
            if not peer.caller.is_operator:
                raise Forbidden("A pane can join and leave channels only for itself.")
            name = peer.sender(envelope, asked.member).name
        if envelope.type == "CHANNEL_JOIN":
            if len(directory.channels) >= MAX_GROUPS:
                directory.drop_empty_channels(self._settings.value.channels)
            _check_space(directory.channels, channel, "channels")
            changed = directory.join(name, channel)
        else:
            changed = directory.leave(name, channel)
        if changed:
            self._clients.changed()
            if not asked.member:
                self._tell_other_members(channel, name, envelope)

    def _tell_other_members(self, channel: str, name: str, envelope: Envelope) -> None:
        notice = frame(envelope.type, envelope.payload, **{"from": name})
        for member in self._directory.channels[channel]:
            session = self._sessions.find(member)
            if session and member != name:
                session.write(notice)

    def _shadowing(self, peer: Peer, envelope: Envelope) -> None:
        asked = envelope.read(_Shadowing)
        name = peer.actor(envelope)
        primary = self._directory.find(asked.primary_agent) or asked.primary_agent
        if envelope.type == "SHADOW_BIND":
            _check_space(self._shadows.by_primary, primary, "shadowed names")
            shadow = Shadow(asked.receive_incoming, asked.receive_outgoing)
            self._shadows.bind(primary, name, shadow)
        else:
            self._shadows.unbind(primary, name)


def _check_space(groups: Collection[str], name: str, what: str) -> None:
    if name not in groups and len(groups) >= MAX_GROUPS:
        raise RoomError(f"The room has {MAX_GROUPS:,} {what}, and takes no more. Use one of them.")
