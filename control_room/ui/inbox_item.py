"""Draws an item of the inbox that is not a request, and says which keys act on it."""

from __future__ import annotations

from control_room.base.text import visible
from control_room.model import SYSTEM, Leftover
from control_room.model.inbox import InboxItem, InboxKind, ItemAction
from control_room.room.inbox.derived import UNFINISHED
from control_room.ui.lines import Line, Span, clock, one_line, paragraphs

STYLES: dict[InboxKind, str] = {
    "request": "warning",
    "question": "warning",
    "blocked": "warning",
    "held": "warning",
    "failure": "error",
    "review": "success",
    "message": "info",
}
REQUEST_KEYS = tuple(
    f"approvals.{name}" for name in ("approve", "deny", "reason", "edit", "editor", "always")
)
NUMBERED_KEYS = tuple(f"approvals.action_{number}" for number in range(1, 5))


def symbol(item: InboxItem) -> Span:
    style = STYLES["question" if item.asks else item.kind]
    return Span(f"{item.symbol} ", f"{style} bold")


def headline(item: InboxItem) -> Line:
    name = "" if item.agent == SYSTEM else f"{one_line(item.agent)} "
    thread = f" [{one_line(item.thread)}]" if item.thread else ""
    title = Span(one_line(item.title))
    return [symbol(item), Span(name, "accent bold"), title, Span(thread, "muted")]


def list_row(item: InboxItem) -> Line:
    """Return one short line. What an agent wrote is shown by its words, the rest by its title."""
    if item.reply_to is None or item.kind not in ("question", "message"):
        return [symbol(item), Span(one_line(item.heading))]
    return [symbol(item), Span(f"{one_line(item.agent)}: {one_line(item.gist or item.text)}")]


def body(item: InboxItem, width: int) -> list[Line]:
    """Return the item's text. Held mail is about to be passed on, so none of it stays hidden."""
    return paragraphs(visible(item.text) if item.kind == "held" else item.text, width)


def actions_by_key(item: InboxItem) -> dict[str, ItemAction]:
    """Return the item's actions by the ids of their keys.

    Only held mail takes the keys for yes and no, as it does in Channels. Anything else, such as a
    merge, takes a digit, so that one approval too many cannot set it off.
    """
    keys = NUMBERED_KEYS
    if item.id == UNFINISHED:
        keys = ("leftovers.continue", "leftovers.discard")
    elif item.kind == "held" and not item.id.startswith(f"{UNFINISHED}@"):
        keys = ("approvals.approve", "approvals.deny")
    return dict(zip(keys, item.actions, strict=False))


def answers(item: InboxItem) -> dict[str, str]:
    """Return the word on each of the item's buttons, by the id of its key."""
    words = {}
    if item.in_pane:
        words["panel.open"] = "pane"
    elif item.kind == "review":
        words["panel.open"] = "diff"
    if item.reply_to:
        words["approvals.reply"] = "reply"
    words |= {id: action.label for id, action in actions_by_key(item).items()}
    return words | {"approvals.dismiss": "dismiss"}


def leftovers_in_full(leftovers: list[Leftover], width: int) -> list[Line]:
    rows: list[Line] = []
    for leftover in leftovers:
        what = " was cut off" if leftover.kind == "turn" else " has an old message"
        when = Span(f"{clock(leftover.created)} ", "muted")
        rows.append([when, Span(one_line(leftover.agent), "accent bold"), Span(what, "muted")])
        rows += [*paragraphs(leftover.text, width, indent="  "), []]
    return rows[:-1]
