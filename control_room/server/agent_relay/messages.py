"""Handles the frames that send, acknowledge and refuse messages."""

from __future__ import annotations

from msgspec import Struct
from msgspec.structs import replace

from control_room.agents.roster import Roster
from control_room.base.text import excerpt
from control_room.model import Message
from control_room.relay.awaits import NoAnswer
from control_room.relay.directory import Undeliverable
from control_room.relay.draft import Draft
from control_room.relay.queues import QueueFull
from control_room.relay.relay import Relay
from control_room.server.agent_relay import translate
from control_room.server.agent_relay.backpressure import Backpressure
from control_room.server.agent_relay.frames import Envelope
from control_room.server.agent_relay.identity import Forbidden, Identity
from control_room.server.agent_relay.peer import Handler, Peer


class _Nack(Struct):
    ack_id: str
    code: str = ""
    reason: str = ""
    message: str = ""


class MessageFrames:
    """Passes clients' messages to the relay, and answers those that block."""

    def __init__(self, relay: Relay, roster: Roster, backpressure: Backpressure) -> None:
        self._relay = relay
        self._roster = roster
        self._backpressure = backpressure
        self._open_correlations: set[str] = set()

    def handlers(self) -> dict[str, Handler]:
        return {
            "SEND": self._send,
            "CHANNEL_MESSAGE": self._channel_message,
            "ACK": self._ack,
            "NACK": self._nack,
        }

    def _send(self, peer: Peer, envelope: Envelope) -> None:
        connection = peer.connection
        draft, sync = translate.from_send(envelope, peer.sender(envelope), peer.is_person)
        if sync is None:
            request = translate.request_id(draft)
            agent = self._roster.find(draft.to) if request else None
            if agent and not agent.plain:
                # A pane knows nothing of correlation ids, so the room matches its answer.
                draft = replace(draft, wait=0, meta=replace(draft.meta, request=request))
            self._forward(peer, draft, envelope)
        elif not sync.correlation_id:
            connection.error("INTERNAL", "Missing sync correlationId for blocking SEND", envelope)
        elif sync.correlation_id in self._open_correlations:
            text = f"Duplicate correlationId: {sync.correlation_id}"
            connection.error("INTERNAL", text, envelope)
        else:
            question = self._forward(peer, draft, envelope)[0]
            if not connection.finished:
                self._await_answer(peer, envelope, question, sync.correlation_id)

    def _channel_message(self, peer: Peer, envelope: Envelope) -> None:
        who = peer.sender(envelope)
        draft = translate.from_channel_message(envelope, who, peer.is_person)
        if who.unverified and who.name not in self._relay.directory.channels.get(draft.to[1:], ()):
            raise Forbidden(f"{who.name} is not in {draft.to}. Send CHANNEL_JOIN first.")
        self._forward(peer, draft, envelope)

    def _forward(self, peer: Peer, draft: Draft, envelope: Envelope) -> list[Message]:
        """Relay a draft. A refusal also goes as a message, since the SDK hides ERROR frames."""
        try:
            return self._relay.forward(draft)
        except Undeliverable as error:
            will_retry = isinstance(error, QueueFull) and self._backpressure.is_worth_waiting(error)
            if not will_retry:
                peer.connection.later(self._relay.bounce(draft, error), envelope)
            raise

    def _await_answer(
        self, peer: Peer, envelope: Envelope, question: Message, correlation: str
    ) -> None:
        connection = peer.connection
        has_feed = connection.session and connection.session.feed
        answer = self._relay.awaits.listen(question, consume=not has_feed)
        peer.awaited.add(answer)
        self._open_correlations.add(correlation)

        async def write_answer() -> None:
            try:
                connection.write(translate.ack_frame(envelope, correlation, await answer))
            except NoAnswer:
                waited = round(((question.deadline or 0) - question.created) * 1000)
                connection.error("INTERNAL", f"ACK timeout after {waited}ms", envelope)
            finally:
                peer.awaited.discard(answer)
                self._open_correlations.discard(correlation)

        connection.later(write_answer(), envelope)

    def _ack(self, peer: Peer, envelope: Envelope) -> None:
        payload = envelope.payload or {}
        message_id = payload.get("ack_id")
        if peer.connection.session and isinstance(message_id, str):
            peer.connection.session.acknowledged(message_id)
        if correlation := payload.get("correlationId"):
            who = Identity(peer.actor(envelope), unverified=peer.caller.agent is None)
            for question in self._relay.awaits.unanswered(who.name):
                if translate.correlation_id(question) == correlation:
                    self._relay.forward(translate.from_ack(payload, who, question))
                    return

    def _nack(self, peer: Peer, envelope: Envelope) -> None:
        """Fail a message that its recipient refuses. A client that is only busy gets it again."""
        nack = envelope.read(_Nack)
        session = peer.connection.session
        message = self._relay.open_messages.get(nack.ack_id)
        code = (nack.code or nack.reason).upper()
        is_recipient = message and session and session.feed and message.to == session.name
        if message and is_recipient and message.attempts and code != "BUSY":
            why = excerpt(nack.message or code or "no reason given", 200)
            self._relay.fail([message], f"{message.to} refused it: {why}")
