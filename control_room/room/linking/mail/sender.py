"""Sends a linked room its mail on one connection, and records what it reports."""

from __future__ import annotations

import time

import msgspec
from msgspec.structs import replace

from control_room.base.background import Wakeup
from control_room.base.text import excerpt
from control_room.model import Message
from control_room.model.links import Peer, split_room
from control_room.relay.relay import Relay
from control_room.room.linking.links import Links
from control_room.room.linking.mail.exchange import Exchange
from control_room.room.linking.mail.frames import LONGEST_REASON, Outstanding, Report
from control_room.room.linking.mail.task_access import TaskAccess
from control_room.room.linking.mail.translate import mail_for
from control_room.store.store import Store


def mail_to(relay: Relay, room: str) -> list[Message]:
    """Return the messages that wait for the names in a linked room, oldest first."""
    team_of = relay.directory.team_of
    return [m for m in relay.waiting() if split_room(m.to)[1] == room and team_of(m.to)]


class Sender:
    """Hands over one room's waiting mail as the `Exchange` plans, and takes its reports."""

    def __init__(
        self, peer: Peer, links: Links, relay: Relay, store: Store, board: TaskAccess
    ) -> None:
        self.wakeup = Wakeup()
        self.queue_limit = 1
        """How many messages the other room lets wait there for one name."""
        self._peer = peer
        self._links = links
        self._relay = relay
        self._open_messages = relay.open_messages
        self._store = store
        self._board = board
        self._exchange = Exchange(peer.name, peer.id, carries_tasks=peer.up)
        self._listed_tasks: set[str] | None = None

    async def run(self) -> None:
        while True:
            if not await self._step():
                await self.wakeup.wait()

    def take_report(self, report: Report) -> None:
        """Record how a message stands. A room can report only on what it was handed."""
        self._exchange.reported(report.id, final=report.status != "waiting")
        self.wakeup.wake()
        message = self._open_messages.get(report.id)
        if message is None or not self._was_handed(message):
            return
        if report.status == "delivered":
            self._open_messages.gather([replace(message, status="delivered", reason=None)])
        elif report.status == "failed":
            self._relay.fail([message], self._quoted(message, report, "did not deliver it"))
        else:
            self._open_messages.explain({message.id: self._quoted(message, report, "has it")})

    def _was_handed(self, message: Message) -> bool:
        return message.status == "delivering" and message.meta.handed_to == self._peer.id

    def _quoted(self, message: Message, report: Report, what: str) -> str:
        """Return a report as a reason, which may go into a note from this room to the sender."""
        room, said = self._peer.name, excerpt(report.reason, LONGEST_REASON).replace('"', "'")
        if said and self._relay.holds.review(message.to, message.sender):
            # The other room's words must not get round a review inside a note of ours.
            return f"{room} {what}, and `control-room messages` there says more"
        return f'{room} {what}, and says: "{said}"' if said else f"{room} {what}"

    async def _step(self) -> bool:
        """Do what is due, and return whether there may be more."""
        self._list_outstanding()
        room = self._peer.name
        step = self._exchange.plan(mail_to(self._relay, room), self.queue_limit)
        self._open_messages.explain(step.reasons)
        self._relay.fail(step.give_up, f"{room} is another room now. The earlier one may have it")
        if step.send:
            await self._hand_over(step.send)
        return bool(step.send or step.give_up)

    def _list_outstanding(self) -> None:
        """Tell the room what is still wanted: at first, and after anything was withdrawn."""
        waiting, listed = mail_to(self._relay, self._peer.name), self._listed_tasks
        tasks = self._board.handed_over(self._peer.name)
        self._listed_tasks = set(tasks)
        if self._exchange.take_withdrawn(waiting) or listed is None or listed - tasks.keys():
            messages = tuple(m.id for m in waiting if self._was_handed(m))
            self._links.send(self._peer.name, Outstanding(messages, tasks))

    async def _hand_over(self, batch: list[Message]) -> None:
        self._open_messages.save([self._marked(message) for message in batch])
        await self._open_messages.until_stored()
        for message in batch:
            question = await self._store.message(message.reply_to) if message.reply_to else None
            if current := self._open_messages.get(message.id):  # It may have been dropped by now.
                self._send(current, question)
                await self._links.drain(self._peer.name)

    def _send(self, message: Message, question: Message | None) -> None:
        room = self._peer.name
        tasks = self._board.handed_over(room) if message.meta.about_task else {}
        task = next((key for key, id in tasks.items() if id == message.id), None)
        try:
            self._links.send(room, mail_for(message, question, task, time.time()))
        except msgspec.ValidationError as error:
            self._relay.fail([message], f"It cannot go to a linked room: {error}")
        else:
            self._exchange.sent(message.id)

    def _marked(self, message: Message) -> Message:
        """Return a message as handed over, and addressed as the other room spells the name."""
        to = self._relay.directory.find(message.to) or message.to
        if self._peer.linked and message.status == "queued":
            self._relay.record_handover(to, [message])
        return replace(
            message,
            to=to,
            status="delivering",
            reason=f"on its way to {self._peer.name}",
            attempts=1,
            meta=replace(message.meta, handed_to=self._peer.id),
        )
