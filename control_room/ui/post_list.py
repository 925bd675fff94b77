"""Lists messages as a person reads them: one entry per post, however many recipients it has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from control_room.base.capped import drop_oldest
from control_room.model import OPERATOR, SYSTEM, WAITING, Message
from control_room.relay.posts import by_text, recipient_names, version_label
from control_room.ui.lines import Line, Span, clock, cut, length, one_line, paragraphs, spread

MOST_POSTS = 500
_PREVIEW_ROWS = 3
_STATUS_LABELS = {
    "failed": ("✗ failed", "error"),
    "held": ("‖ held", "warning"),
    "queued": ("◷ waiting", "warning"),
    "delivering": ("→ delivering", "info"),
    "dropped": ("✗ dropped", "muted"),
    "delivered": ("✓ delivered", "success"),
    "answered": ("✓ answered", "success"),
}
"""In the order in which they matter: a post shows the first that any of its records has."""

Post = dict[str, Message]
"""A post's records, by id."""


class PostList:
    """Holds the latest posts, oldest first."""

    def __init__(self, messages: Iterable[Message] = ()) -> None:
        self.posts: dict[str, Post] = {}
        for message in messages:
            self.take(message, new=True)

    def take(self, message: Message, *, new: bool) -> None:
        """Add or update a record.

        A change to a post that is too old to be listed does not bring it back.
        """
        if new or message.post in self.posts:
            self.posts.setdefault(message.post, {})[message.id] = message
            drop_oldest(self.posts, MOST_POSTS)


def first(post: Post) -> Message:
    return next(iter(post.values()))


def steerable(post: Post) -> list[Message]:
    """Return the records that the operator can still change."""
    return [record for record in post.values() if record.status in ("queued", "held")]


def lost(post: Post) -> list[Message]:
    """Return the records that failed or were dropped."""
    return [record for record in post.values() if record.status in ("failed", "dropped")]


def foremost(post: Post) -> Message:
    """Return the record whose text a list shows: one that is held, else waiting, else edited."""
    held = [record for record in post.values() if record.hold]
    return by_text(held or steerable(post) or post.values())[0][0]


def reply_action(post: Post) -> str:
    """Return the action that opens the composer on an answer: `message:TO THREAD`."""
    message = first(post)
    to = message.to if message.sender in (OPERATOR, SYSTEM) else message.sender
    if message.channel:
        to = f"#{message.channel}"
    return f"message:{to} {message.thread or ''}"


def entry(post: Post, width: int) -> list[Line]:
    """Return a post's rows: who wrote to whom, its status, its start, and why it waits."""
    records = list(post.values())
    statuses: Counter[str] = Counter(record.status for record in records)
    status = next(name for name in _STATUS_LABELS if name in statuses)
    word, style = _STATUS_LABELS[status]
    share = f" {statuses[status]}/{len(records)}" if len(statuses) > 1 else ""
    heading = _heading(post)
    if length(heading) + len(word + share) >= width:
        word = word[0]
    rows = [spread(heading, [Span(f" {word}{share}", style)], width)]
    body = foremost(post).body
    shown = body[: width * (_PREVIEW_ROWS + 1)]
    text = [row for row in paragraphs(shown, width, indent="  ") if length(row) > 2]
    if len(text) > _PREVIEW_ROWS or shown != body:
        text = text[:_PREVIEW_ROWS] or [[]]
        text[-1] = [*cut(text[-1], width - 7), Span(" ⋯ more", "muted")]
    rows += text
    if len(versions := by_text(records)) > 1:
        labels = ". ".join(version_label(version) for version in versions)
        rows += paragraphs(f"↳ {labels}.", width, "warning", "  ")[:2]
    explained = [*WAITING, "failed"]
    if len(statuses) > 1:
        explained.append("dropped")
    stuck = [r for r in records if r.reason and r.status in explained]
    for record in stuck[:2]:
        rows += paragraphs(f"↳ {_why(record)}", width, _STATUS_LABELS[record.status][1], "  ")[:2]
    if len(stuck) > 2:
        rows.append([Span(f"  ↳ and {len(stuck) - 2} more", "warning")])
    return rows


def in_full(post: Post, width: int) -> list[Line]:
    """Return a post's rows with its whole text, and the status of each recipient."""
    rows, versions = [_heading(post)], by_text(post.values())
    for version in versions:
        if len(versions) > 1:
            rows += paragraphs(f"{version_label(version)}:", width, "warning", "  ")
        rows += paragraphs(version[0].body, width, indent="  ")
    original = versions[0][0].original
    if original is not None and all(record.body != original for record in post.values()):
        rows += [[Span("  Before the operator edited it:", "warning")]]
        rows += paragraphs(original, width, "muted", "  ")
    for record in post.values():
        word, style = _STATUS_LABELS[record.status]
        why = f": {one_line(record.reason)}" if record.reason else ""
        rows += paragraphs(f"{word} · {record.to} [{record.id}]{why}", width, style, "  ")
    return rows


def _why(record: Message) -> str:
    reason = one_line(record.reason or "")
    return reason if reason.startswith(record.to) else f"{record.to}: {reason}"


def _heading(post: Post) -> Line:
    message = first(post)
    to = f"#{message.channel}" if message.channel else recipient_names(post.values())
    color = {OPERATOR: "special", SYSTEM: "muted"}.get(message.sender, "accent")
    line = [
        Span(f"{clock(message.created)} ", "muted"),
        Span(one_line(message.sender), f"{color} bold"),
        Span(" (unverified)" if message.unverified else "", "warning"),
        Span(" → ", "muted"),
        Span(one_line(to), "info" if message.channel else "bold"),
    ]
    if message.thread:
        line.append(Span(f" · {one_line(message.thread)}", "muted"))
    if all(record.original is not None for record in post.values()):
        line.append(Span(" · edited", "warning"))
    return line
