"""What each of the protocol's frames does."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from control_room.base.errors import RoomError
from control_room.base.text import excerpt
from control_room.model import Client, Json, Message
from control_room.relay import commands
from control_room.relay.awaits import NoAnswer
from control_room.relay.directory import Undeliverable, bare
from control_room.relay.draft import Draft
from control_room.relay.queues import QueueFull
from control_room.room.team.spawning import describe_start
from control_room.server.agent_relay import queries, translate
from control_room.server.agent_relay.frames import MAX_FRAME, Envelope, Word, frame, now_ms, present
from control_room.server.agent_relay.hub import Hub, Shadow
from control_room.server.agent_relay.identity import NOBODY, Forbidden, Identity, speaker
from control_room.server.callers import Caller

if TYPE_CHECKING:
    from control_room.server.agent_relay.connection import Connection

HEARTBEAT = 5.0
MAX_GROUPS = 1000
_IGNORED = ("PONG", "LOG", "CHANNEL_TYPING", "STATE", "SYNC")


class _Resume(Struct):
    resume_token: str | None = None


class _Hello(Struct, rename="camel"):
    agent: str
    entity_type: str = "agent"
    cli: str | None = None
    session: _Resume | None = None


class _Nack(Struct):
    ack_id: str
    code: str = ""
    reason: str = ""
    message: str = ""


class _Topic(Struct):
    topic: Word | None = None


class _Membership(Struct):
    channel: str
    member: str | None = None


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


class _Shadowing(Struct, rename="camel"):
    primary_agent: Word
    receive_incoming: bool = True
    receive_outgoing: bool = True


class Requests:
    """A refused frame raises RoomError."""

    def __init__(self, hub: Hub, line: Connection, caller: Caller) -> None:
        self._hub = hub
        self._room = hub.room
        self._relay = hub.room.relay
        self._line = line
        self._caller = caller
        self._name: str | None = None
        self._person = False
        self._listeners: set[asyncio.Future[Message]] = set()

    def handle(self, envelope: Envelope) -> None:
        if handler := _HANDLERS.get(envelope.type):
            handler(self, envelope)
        elif envelope.type in queries.QUERIES:
            self._line.later(self._query(envelope), envelope)
        elif not envelope.type.startswith(_IGNORED):
            raise RoomError(f"A room does not take {excerpt(envelope.type)} frames.")

    def stop_listening(self) -> None:
        """Answers that come from now on go as ordinary messages."""
        for listener in self._listeners:
            listener.cancel()

    def _speaker(self, envelope: Envelope, claimed: str | None = None) -> Identity:
        """A name that is new becomes a client's, so that it can be answered."""
        who = speaker(self._room, self._caller, claimed or envelope.sender or self._name)
        if who.unverified and not who.borrowed and who.name not in self._relay.directory.outside:
            self._room.clients.admit(Client(name=who.name, polls=True))
        return who

    def _actor(self, envelope: Envelope, claimed: str | None = None) -> str:
        """A borrowed name may sign a message, but it cannot act for its pane."""
        who = self._speaker(envelope, claimed)
        if who.borrowed:
            raise Forbidden(f"{who.name} is the name of a pane. Use another.")
        return who.name

    # The connection

    def _hello(self, envelope: Envelope) -> None:
        line = self._line
        if self._name:
            raise RoomError("Unexpected HELLO")
        hello = envelope.read(_Hello)
        token = hello.session.resume_token if hello.session else None
        if agent := self._caller.agent:
            session = self._hub.connect_pane(agent, token)
        else:
            # What cannot be traced may come from a pane, and must not pass for a person.
            self._person = hello.entity_type == "user" and self._caller.is_operator
            cli = hello.cli and excerpt(hello.cli)
            client = Client(name=hello.agent, connected=True, cli=cli, person=self._person)
            try:
                session = self._hub.connect_guest(client, token)
            except RoomError as error:
                line.error("UNAUTHORIZED", str(error), envelope, fatal=True)
                return
        if token and token != session.token:
            line.error("RESUME_TOO_OLD", "That session is over. Waiting mail still comes.")
        self._name, line.session = session.name, session
        server = {"max_frame_bytes": MAX_FRAME, "heartbeat_ms": int(HEARTBEAT * 1000)}
        welcome = {"session_id": session.id, "resume_token": session.token, "server": server}
        line.write(frame("WELCOME", welcome))
        session.attach(line)
        if session.name.casefold() != hello.agent.casefold():
            raise Forbidden(f"This process runs in {session.name}'s pane, so it speaks as that.")

    def _bye(self, envelope: Envelope) -> None:
        self._line.close()

    def _ping(self, envelope: Envelope) -> None:
        self._line.write(frame("PONG", envelope.payload or {}))

    # Messages

    def _send(self, envelope: Envelope) -> None:
        draft, sync = translate.from_send(envelope, self._speaker(envelope), self._person)
        if sync is None:
            request = translate.request_id(draft)
            if request and (agent := self._room.roster.find(draft.to)) and not agent.plain:
                # A pane knows nothing of correlation ids, so the room matches its answer.
                draft = replace(draft, wait=0, meta=replace(draft.meta, request=request))
            self._forward(draft, envelope)
        elif not sync.correlation_id:
            self._line.error("INTERNAL", "Missing sync correlationId for blocking SEND", envelope)
        elif sync.correlation_id in self._hub.correlations:
            self._line.error(
                "INTERNAL", f"Duplicate correlationId: {sync.correlation_id}", envelope
            )
        else:
            question = self._forward(draft, envelope)[0]
            if not self._line.finished:
                self._await_answer(envelope, question, sync.correlation_id)

    def _channel_message(self, envelope: Envelope) -> None:
        who = self._speaker(envelope)
        draft = translate.from_channel_message(envelope, who, self._person)
        if who.unverified and who.name not in self._relay.directory.channels.get(draft.to[1:], ()):
            raise Forbidden(f"{who.name} is not in {draft.to}. Send CHANNEL_JOIN first.")
        self._forward(draft, envelope)

    def _forward(self, draft: Draft, envelope: Envelope) -> list[Message]:
        """The SDK shows no ERROR to its caller, so a refusal also comes as a message."""
        try:
            return self._relay.forward(draft)
        except Undeliverable as error:
            if not isinstance(error, QueueFull) or self._hub.hopeless.issuperset(error.names):
                self._line.later(self._relay.bounce(draft, error), envelope)
            raise

    def _await_answer(self, envelope: Envelope, question: Message, correlation: str) -> None:
        session = self._line.session
        listener = self._relay.awaits.listen(question, consume=not (session and session.feed))
        self._listeners.add(listener)
        self._hub.correlations.add(correlation)

        async def answer() -> None:
            try:
                self._line.write(translate.ack_frame(envelope, correlation, await listener))
            except NoAnswer:
                waited = round(((question.deadline or 0) - question.created) * 1000)
                self._line.error("INTERNAL", f"ACK timeout after {waited}ms", envelope)
            finally:
                self._listeners.discard(listener)
                self._hub.correlations.discard(correlation)

        self._line.later(answer(), envelope)

    def _ack(self, envelope: Envelope) -> None:
        payload = envelope.payload or {}
        if self._line.session and isinstance(id := payload.get("ack_id"), str):
            self._line.session.acknowledged(id)
        if correlation := payload.get("correlationId"):
            who = Identity(self._actor(envelope), unverified=self._caller.agent is None)
            for question in self._relay.awaits.unanswered(who.name):
                if translate.correlation_id(question) == correlation:
                    self._relay.forward(translate.from_ack(payload, who, question))
                    return

    def _nack(self, envelope: Envelope) -> None:
        """A client that is only busy gets the message again, as if it had said nothing."""
        nack, session = envelope.read(_Nack), self._line.session
        message, code = (
            self._relay.open_messages.get(nack.ack_id),
            (nack.code or nack.reason).upper(),
        )
        mine = message and session and session.feed and message.to == session.name
        if message and mine and message.attempts and code != "BUSY":
            why = excerpt(nack.message or code or "no reason given", 200)
            self._relay.fail([message], f"{message.to} refused it: {why}")

    # Topics, channels and shadows

    def _subscription(self, envelope: Envelope) -> None:
        if not (topic := envelope.topic or envelope.read(_Topic).topic):
            raise RoomError(f"{envelope.type} needs a topic.")
        directory = self._relay.directory
        if envelope.type == "SUBSCRIBE":
            _check_space(directory.topics, topic, "topics")
        change = directory.subscribe if envelope.type == "SUBSCRIBE" else directory.unsubscribe
        change(self._actor(envelope), topic)
        self._room.clients.changed()

    def _membership(self, envelope: Envelope) -> None:
        wish, directory = envelope.read(_Membership), self._relay.directory
        channel, name = translate.channel_name(wish.channel), self._actor(envelope)
        if wish.member and directory.find(wish.member) != name:
            if not self._caller.is_operator:
                raise Forbidden("A pane can join and leave channels only for itself.")
            name = self._speaker(envelope, wish.member).name
        if envelope.type == "CHANNEL_JOIN":
            if len(directory.channels) >= MAX_GROUPS:
                directory.drop_empty_channels(self._room.settings.value.channels)
            _check_space(directory.channels, channel, "channels")
        change = directory.join if envelope.type == "CHANNEL_JOIN" else directory.leave
        if change(name, channel):
            self._room.clients.changed()
            news = frame(envelope.type, envelope.payload, **{"from": name})
            for other in () if wish.member else directory.channels[channel]:
                if other != name and (session := self._hub.session(other)):
                    session.write(news)

    def _shadowing(self, envelope: Envelope) -> None:
        wish, name = envelope.read(_Shadowing), self._actor(envelope)
        primary = self._relay.directory.find(wish.primary_agent) or wish.primary_agent
        shadows = self._hub.shadows
        if envelope.type == "SHADOW_BIND":
            _check_space(shadows, primary, "shadowed names")
            shadow = Shadow(wish.receive_incoming, wish.receive_outgoing)
            shadows.setdefault(primary, {})[name] = shadow
        elif shadows.get(primary, {}).pop(name, None) and not shadows[primary]:
            del shadows[primary]

    # The team

    def _spawn(self, envelope: Envelope) -> None:
        wish = envelope.read(_Spawn)
        who = self._asker(envelope, wish.spawner_name)
        command = commands.Spawn(bare(wish.name), wish.cli, wish.task, wish.model, wish.cwd)

        async def spawn() -> None:
            try:
                agent = await self._room.spawning.spawn(who, command)
            except RoomError as error:
                text = f"Could not spawn {excerpt(wish.name)}. {error}"
                self._outcome(envelope, who, text, {"name": wish.name, "error": str(error)})
                return
            if wish.shadow_of and (primary := self._relay.directory.find(wish.shadow_of)):
                self._hub.shadows.setdefault(primary, {})[agent.name] = Shadow(True, True)
            result = {"name": agent.name, "pid": agent.pane.pid}
            self._outcome(envelope, who, describe_start(agent), result)
            ready = {"name": agent.name, "cli": agent.cli}
            self._hub.ready_wanted[agent.name] = lambda: self._line.write(
                frame("AGENT_READY", ready | {"connectedAt": now_ms()})
            )

        self._line.later(spawn(), envelope)

    def _release(self, envelope: Envelope) -> None:
        name, who = envelope.read(_Release).name, self._asker(envelope)

        async def release() -> None:
            try:
                released = await self._room.spawning.release(who, name)
            except RoomError as error:
                text = f"Could not release {excerpt(name)}. {error}"
                self._outcome(envelope, who, text, {"name": name, "error": str(error)})
            else:
                self._outcome(envelope, who, f"Released {released}.", {"name": released})

        self._line.later(release(), envelope)

    def _asker(self, envelope: Envelope, claimed: str | None = None) -> str:
        named = self._caller.agent or claimed or envelope.sender or self._name
        return self._actor(envelope, claimed) if named else NOBODY

    def _outcome(self, envelope: Envelope, who: str, text: str, result: Json) -> None:
        """A client that did not stay for the result gets it as a message."""
        result |= {"replyTo": envelope.id, "success": "error" not in result}
        self._line.write(frame(f"{envelope.type}_RESULT", present(result)))
        if (
            self._line.finished
            and self._relay.directory.find(who)
            and not self._room.lifetime.stopping
        ):
            self._relay.note(who, text)

    async def _query(self, envelope: Envelope) -> None:
        self._line.write(await queries.answer(self._hub, self._caller, envelope))


def _check_space(groups: Collection[str], name: str, what: str) -> None:
    if name not in groups and len(groups) >= MAX_GROUPS:
        raise RoomError(f"The room has {MAX_GROUPS:,} {what}, and takes no more. Use one of them.")


_HANDLERS: dict[str, Callable[[Requests, Envelope], None]] = {
    "HELLO": Requests._hello,
    "BYE": Requests._bye,
    "PING": Requests._ping,
    "SEND": Requests._send,
    "ACK": Requests._ack,
    "NACK": Requests._nack,
    "SUBSCRIBE": Requests._subscription,
    "UNSUBSCRIBE": Requests._subscription,
    "CHANNEL_JOIN": Requests._membership,
    "CHANNEL_LEAVE": Requests._membership,
    "CHANNEL_MESSAGE": Requests._channel_message,
    "SHADOW_BIND": Requests._shadowing,
    "SHADOW_UNBIND": Requests._shadowing,
    "SPAWN": Requests._spawn,
    "RELEASE": Requests._release,
}
