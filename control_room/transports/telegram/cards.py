"""Draws the message for each thing that waits for the operator, and for how it ended."""

from __future__ import annotations

import json
from collections.abc import Sequence

from msgspec.structs import replace

from control_room.base.text import excerpt, visible
from control_room.cards.build import build_card
from control_room.cards.styled import unstyled
from control_room.cards.target import look_at_disk
from control_room.model import EVERYONE, Decision, Message, Request
from control_room.model.inbox import InboxItem
from control_room.transports.telegram.details import describe, one_line
from control_room.transports.telegram.questions import Form
from control_room.transports.telegram.texts import LONGEST, Page, digest, shortened, start_of, units
from control_room.transports.telegram.waiting import (
    HOLDS,
    Held,
    Paused,
    Unfinished,
    WaitingItem,
)

_LONGEST_OUTCOME = 500
_PREVIEW = 800
_ENDINGS = {"allow": "✅ Approved", "deny": "❌ Denied"}


def card(key: str, item: WaitingItem) -> Page:
    """Return the message for something that waits. This blocks, since it may look at the disk."""
    match item:
        case Request():
            return _request(item)
        case Held(records):
            first, to = records[0], ", ".join(record.to for record in records)
            go = "Continue" if first.hold == "loop" else "Pass"
            return Page(
                one_line(f"✋ Message {first.id} from {first.sender} to {to}: {first.reason}"),
                visible(first.body),
                buttons=(((go, f"pass:{key}"), ("Drop", f"drop:{key}")),),
            )
        case Paused(name):
            whose = "All" if name == EVERYONE else f"{name}'s"
            return Page(f"⏸ {whose} traffic is paused.", buttons=((("Resume", f"resume:{key}"),),))
        case Unfinished(leftovers):
            return Page(
                "✋ This was unfinished when the room last stopped.",
                "\n".join(f"{left.agent}: {one_line(left.text)}" for left in leftovers),
                buttons=((("Continue", f"carry:{key}"), ("Discard", f"discard:{key}")),),
            )
        case InboxItem():
            return _item(key, item)


def _item(key: str, item: InboxItem) -> Page:
    buttons = [(offer.label.capitalize(), f"do:{key}:{offer.label}") for offer in item.actions]
    foot = f"Reply to this to answer {item.reply_to}." if item.reply_to else ""
    if item.in_pane:
        foot = f"{foot} To read its pane: /screen {item.agent}".lstrip()
    head = one_line(f"{item.symbol} {item.heading}")
    return Page(head, visible(item.text), foot, ((*buttons, ("Dismiss", f"dismiss:{key}")),))


def _request(request: Request) -> Page:
    id = request.id
    said = build_card(request, look_at_disk(request, read_text=False))
    form = Form.of(request)
    head = f"{'❓' if form else '🔐'} Request {id}: {unstyled(said.headline)}"
    notes = [shortened(one_line(note.text), _PREVIEW) for note in said.notes]
    if form:
        foot = "\n".join([*notes, "Or reply to this in your own words."])
        return Page(head, describe(said), foot, form.buttons())
    buttons = [("Allow", f"allow:{id}"), ("Deny", f"deny:{id}")]
    if said.kind != "plan" and not request.by_hand:
        buttons.append(("Always…", f"always:{id}"))
    foot = "\n".join([*notes, f"Or write: yes {id}, or no {id} and a reason"])
    return Page(head, describe(said), foot, (tuple(buttons),))


def offers(id: str, agent: str, sets: Sequence[Sequence[str]]) -> Page:
    """Return the choice of rules to keep, with the default first.

    The rules are in the text, since a phone cuts labels.
    """
    numbered = list(enumerate(reversed(sets), 1))
    return Page(
        one_line(f"Allow request {id}, and keep which rule? It can be for all agents or {agent}."),
        "\n".join(f"{n}. {one_line('  '.join(rules))}" for n, rules in numbered),
        buttons=tuple(
            (
                (f"Keep {n} for all", f"share:{id}:{digest(*rules)}"),
                (f"{n} for {agent}", f"keep:{id}:{digest(*rules)}"),
            )
            for n, rules in numbered
        ),
    )


def fitted(page: Page, filename: str) -> tuple[Page, bytes | None]:
    """Return a page with room for an outcome, and the file to send first if the page was cut."""
    if units(page.text) <= LONGEST - _LONGEST_OUTCOME - 2:
        return page, None
    whole = f"{page.head}\n\n{page.exact}\n".encode()
    head = (
        f"{shortened(page.head, _PREVIEW)}\n⚠ Too long for a message: this is only the start. "
        f"All {len(page.exact):,} characters are in {filename}, above."
    )
    return replace(page, head=head, exact=start_of(page.exact, _PREVIEW) + "…"), whole


def closed(page: Page, outcome: str) -> Page:
    """Return a page with its outcome in place of its buttons."""
    return replace(page, foot=shortened(outcome, _LONGEST_OUTCOME), buttons=())


def fate(message: Message) -> str:
    """Return what became of a held message."""
    if message.status in ("dropped", "failed"):
        return f"❌ Not sent: {message.reason}"
    if message.hold in HOLDS:
        return "➖ Edited. The new text has a card of its own."
    return "✅ Passed"


def outcome(decision: Decision) -> str:
    """Return how a request was decided, by whom, and with which answer or edit."""
    reason = f": {excerpt(decision.message, 200)}" if decision.message else ""
    if decision.behavior == "withdrawn":
        return f"➖ Withdrawn{reason}"
    ways = ", ".join(filter(None, (decision.surface, decision.rule)))
    text = f"{_ENDINGS[decision.behavior]} by {decision.by} ({ways}){reason}"
    if isinstance(answers := (decision.input or {}).get("answers"), dict):
        text += f". Answer: {'; '.join(map(str, answers.values()))}"
    elif decision.input is not None:
        edited = decision.input.get("command") or json.dumps(decision.input, ensure_ascii=False)
        text += f", but edited to: {edited}"
    return one_line(text[: _LONGEST_OUTCOME * 2])
