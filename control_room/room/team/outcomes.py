"""Passes the outcome of an agent's turn to those who wait for it.

An awaited question gets the turn's final text if the agent wrote no answer. So does any message to
a headless agent, since nobody watches its pane. That reply is marked, and a marked message gets no
such reply itself, so two headless agents cannot keep each other going unless one chooses to write.
"""

from __future__ import annotations

from collections.abc import Sequence

from control_room.agents.agent import Agent
from control_room.agents.roster import Roster
from control_room.base.text import excerpt
from control_room.model import OPERATOR, Message, Turn
from control_room.model.meta import MessageMeta
from control_room.relay.draft import Draft
from control_room.relay.relay import Relay
from control_room.room.history.turns import TurnHistory
from control_room.room.team.reports import SpawnerReports
from control_room.store.store import Store


def wants_answer(message: Message) -> bool:
    """Tell whether a headless agent owes a reply. It owes none to an answer or a quiet post."""
    exempt = message.quiet or message.unverified or message.reply_to
    return not exempt and message.meta.expects_reply


class TurnOutcomes:
    """Call `pass_on` and `exited` only once the agent's outbox is empty."""

    def __init__(
        self,
        relay: Relay,
        store: Store,
        roster: Roster,
        turns: TurnHistory,
        reports: SpawnerReports,
    ) -> None:
        self._relay = relay
        self._store = store
        self._roster = roster
        self._turns = turns
        self._reports = reports

    def is_awaited(self, agent: Agent) -> bool:
        """Tell whether a spawner or an asker may be waiting for this agent's turn to end."""
        return bool(agent.spawner or self._relay.awaits.unanswered(agent.name))

    async def pass_on(self, agent: Agent, turn: Turn, owed: Sequence[Message]) -> None:
        """Answer the turn's open questions and the `owed` messages, and tell the spawner."""
        for question in self._relay.awaits.unanswered(agent.name):
            if question.id in turn.messages and turn.status == "ok" and turn.output.strip():
                draft = Draft(
                    agent.name, question.sender, turn.output, question.thread, reply_to=question.id
                )
                await self._relay.send_or_bounce(draft)
        for message in filter(wants_answer, owed):
            sender = message.sender
            if sender == OPERATOR or self._roster.find(sender) or message.meta.origin:
                await self._reply(turn, message)
        self._reports.turn_ended(agent, turn)

    def exited(self, agent: Agent) -> None:
        self._reports.exited(agent)

    async def _reply(self, turn: Turn, message: Message) -> None:
        relay, sender = self._relay, message.sender
        if turn.status != "ok":
            if turn.status == "error" or sender != OPERATOR:
                # The CLI's words must not get round a review inside a note of ours.
                why = "" if relay.holds.review(turn.agent, sender) else excerpt(turn.output, 240)
                text = f"{turn.agent} did not finish its turn on your message {message.id}. {why}"
                relay.note(sender, text.rstrip(), message.thread)
            return
        sent = await self._store.messages(0, sender=turn.agent, since=turn.started)
        answered = any(m.to == sender or (m.channel and m.channel == message.channel) for m in sent)
        if turn.output.strip() and not answered and relay.reaches(sender):
            meta = MessageMeta(final_text_of=turn.id)
            draft = Draft(turn.agent, sender, turn.output, message.thread, meta=meta)
            if error := await relay.send_or_bounce(draft):
                await self._turns.undelivered(turn.id, str(error))
