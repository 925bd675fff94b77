"""What the phone shows of each matter, and of how it ended. No I/O."""

from __future__ import annotations

import json
from collections.abc import Sequence

from msgspec.structs import replace

from control_room.base.text import excerpt, visible
from control_room.model import Decision, Message, Request
from control_room.transports.telegram.details import describe, one_line
from control_room.transports.telegram.questions import Form
from control_room.transports.telegram.texts import LONGEST, Page, digest, shortened, start_of, units
from control_room.transports.telegram.waiting import (
    EVERYONE,
    HOLDS,
    Held,
    Matter,
    Paused,
    Stuck,
    Unfinished,
)

_LONGEST_OUTCOME = 500
_PREVIEW = 800
_ENDINGS = {"allow": "✅ Approved", "deny": "❌ Denied"}


def card(key: str, matter: Matter, on_disk: str = "") -> Page:
    match matter:
        case Request():
            return _request(matter, on_disk)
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
        case Stuck(agent):
            return Page(
                f"✋ {agent} waits at a dialog that can be answered only in its pane. "
                f"To read it: /screen {agent}"
            )


def _request(request: Request, on_disk: str) -> Page:
    id, who = request.id, request.agent + (f" ({request.subagent})" if request.subagent else "")
    if form := Form.of(request):
        head = one_line(f"❓ Request {id}: {who} asks")
        return Page(head, form.text(), "Or reply to this in your own words.", form.buttons())
    plan = request.tool == "ExitPlanMode"
    wish = "proposes a plan" if plan else f"wants to use {request.tool}"
    about = (f"🔐 Request {id}: {who} {wish}", request.cwd and f"in {request.cwd}", request.why)
    always = [] if plan else [("Always…", f"always:{id}")]
    return Page(
        "\n".join(one_line(line) for line in (*about, request.note) if line),
        describe(request, on_disk),
        f"Or write: yes {id}, or no {id} and a reason",
        ((("Allow", f"allow:{id}"), ("Deny", f"deny:{id}"), *always),),
    )


def offers(id: str, agent: str, sets: Sequence[Sequence[str]]) -> Page:
    """The rules are in the text, since a phone cuts a button's label where it likes."""
    numbered = list(enumerate(sets, 1))
    return Page(
        one_line(f"Allow request {id}, and keep which rule for {agent}?"),
        "\n".join(f"{n}. {one_line('  '.join(rules))}" for n, rules in numbered),
        buttons=tuple(((f"Keep {n}", f"keep:{id}:{digest(*rules)}"),) for n, rules in numbered),
    )


def fitted(page: Page, filename: str) -> tuple[Page, bytes | None]:
    """A page that leaves room for an outcome, and the file to send first if it lacks anything."""
    if units(page.text) <= LONGEST - _LONGEST_OUTCOME - 2:
        return page, None
    whole = f"{page.head}\n\n{page.exact}\n".encode()
    head = (
        f"{shortened(page.head, _PREVIEW)}\n⚠ Too long for a message: this is only the start. "
        f"All {len(page.exact):,} characters are in {filename}, above."
    )
    return replace(page, head=head, exact=start_of(page.exact, _PREVIEW) + "…"), whole


def closed(page: Page, outcome: str) -> Page:
    return replace(page, foot=shortened(outcome, _LONGEST_OUTCOME), buttons=())


def fate(message: Message) -> str:
    if message.status in ("dropped", "failed"):
        return f"❌ Not sent: {message.reason}"
    if message.hold in HOLDS:
        return "➖ Edited. The new text has a card of its own."
    return "✅ Passed"


def outcome(decision: Decision) -> str:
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
