"""Passes a headless turn's outcome to whoever wrote to the agent, since nobody watches its pane.

What is passed on is marked, and a marked message gets no such answer itself. So two headless
agents cannot keep each other going without one of them choosing to write.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from control_room.base.text import excerpt
from control_room.model import OPERATOR, Message, Turn
from control_room.relay.draft import Draft

if TYPE_CHECKING:
    from control_room.compose import Room

_OWN_META = {"edited"}
"""Any other key says that the message is a copy, a final text, or from outside the room."""


def wants_answer(message: Message) -> bool:
    """An answer that the agent awaited does not, nor does a post that did not wake it."""
    exempt = message.quiet or message.unverified or message.reply_to
    return not exempt and message.meta.keys() <= _OWN_META


async def answer(room: Room, turn: Turn, message: Message) -> None:
    """Call this once the agent's outbox is empty."""
    relay, sender = room.relay, message.sender
    if not wants_answer(message) or not (sender == OPERATOR or room.team.find(sender)):
        return
    if turn.status != "ok":
        if turn.status == "error" or sender != OPERATOR:
            # The CLI's words must not get round a review inside a note of ours.
            why = "" if relay.holds.review(turn.agent, sender) else excerpt(turn.output, 240)
            text = f"{turn.agent} did not finish its turn on your message {message.id}. {why}"
            relay.note(sender, text.rstrip(), message.thread)
        return
    sent = await room.store.messages(0, sender=turn.agent, since=turn.started)
    answered = any(m.to == sender or (m.channel and m.channel == message.channel) for m in sent)
    if turn.output.strip() and not answered and relay.reaches(sender):
        meta = {"final_text_of": turn.id}
        draft = Draft(turn.agent, sender, turn.output, message.thread, meta=meta)
        if error := await relay.send_or_bounce(draft):
            await room.journal.undelivered(turn.id, str(error))
