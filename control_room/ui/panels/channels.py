"""The room's live traffic, with a filter and an unread count for each channel."""

from __future__ import annotations

import time
from collections.abc import Sequence

from control_room.events import Event, MessageChanged
from control_room.model import Message
from control_room.ui import traffic
from control_room.ui.desk import Desk, Loader
from control_room.ui.lines import Box, Line, Span, count, flow, hint, paragraphs
from control_room.ui.panels.panel import Panel, tabs
from control_room.ui.scrolling import Menu
from control_room.ui.traffic import Traffic

_LOADED = 1000


def _channel(filter: str) -> str | None:
    """The name under which a filter's unread posts are counted."""
    return "" if filter == "direct" else filter[1:] if filter.startswith("#") else None


def _passes(message: Message, filter: str) -> bool:
    return filter == "all" or _channel(filter) == (message.channel or "")


class Channels(Panel):
    ID = KEYS = "channels"

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self._traffic = Traffic()
        self._menu = Menu(follow=True)
        self._unread: dict[str, int] = {}
        self._meanwhile: list[MessageChanged] | None = None
        self._history = Loader(desk, self._load_history)
        self._counter = Loader(desk, self._count_unread)

    @property
    def unread(self) -> int:
        return sum(self._unread.values())

    @property
    def filter(self) -> str:
        return self.desk.view.filter if self.desk.view.filter in self.filters() else "all"

    def filters(self) -> list[str]:
        return ["all", "direct", *(f"#{name}" for name in self.desk.operator.channels()), "waiting"]

    def on_mount(self) -> None:
        self._history.request()
        self._counter.request()

    # Following the traffic

    def take(self, events: Sequence[Event]) -> None:
        changes, filter = [e for e in events if isinstance(e, MessageChanged)], self.filter
        if self._meanwhile is not None:
            self._meanwhile += changes
        if changes:
            self._apply(changes, filter)
        if any(change.new for change in changes):
            self._read(_channel(filter))
            self._counter.request()

    def _apply(self, changes: list[MessageChanged], filter: str) -> None:
        if filter == "waiting":
            self._traffic = Traffic(self.desk.operator.waiting()[:_LOADED])
        for change in changes:
            if _passes(change.message, filter):
                self._traffic.take(change.message, new=change.new)

    async def _load_history(self) -> None:
        filter = self.filter
        channel = _channel(filter)
        meanwhile = self._meanwhile = []
        try:
            messages = await self.desk.operator.messages(
                _LOADED, channel=channel or None, direct=channel == ""
            )
        finally:
            self._meanwhile = None
        if filter == self.filter:
            self._traffic = Traffic(messages)
            self._apply(meanwhile, filter)
            self.redraw()

    async def _count_unread(self) -> None:
        seen = self.desk.view.seen
        since = {name: seen.get(name, 0.0) for name in ("", *self.desk.operator.channels())}
        counts = await self.desk.operator.unread(since)
        counts = {name: n for name, n in counts.items() if seen.get(name, 0.0) == since[name]}
        if counts != self._unread:
            self._unread = counts
            self.desk.changed()

    def _read(self, channel: str | None) -> None:
        if self.active and channel is not None:
            self.desk.view.seen[channel] = time.time()
            self._unread.pop(channel, None)

    def entered(self) -> None:
        self._read(_channel(self.filter))

    def left(self) -> None:
        """Under `all` the counts last while the person looks, so that they can guide them."""
        self._menu.chosen = None
        if self.filter == "all":
            for channel in ("", *self.desk.operator.channels()):
                self._read(channel)

    def set_filter(self, filter: str) -> None:
        if filter != self.filter:
            self.desk.view.filter = filter
            self._traffic, self._menu = Traffic(), Menu(follow=True)
            self._history.request()
        self.entered()

    # Drawing

    def box(self, width: int, height: int) -> Box:
        posts = self._traffic.posts
        items, rows = list(posts), [*self._chips(width), [Span("─" * width, "border")]]
        rows += self._menu.show(
            items,
            lambda post: traffic.entry(posts[post], width - 1),
            (width, height - len(rows)),
            marked=self.active or self._menu.chosen is not None,
        )
        if not items:
            empty = "Nothing is waiting." if self.filter == "waiting" else "No messages yet."
            rows += paragraphs(empty, width, "muted", " ")
        newer = len(items) - 1 - self._menu.index(items) if items else 0
        foot = hint(self.desk.keys.describe("message"), "write", "message")
        if self.active:
            foot = self.desk.hint("panel.message", "write")
        if newer:
            foot = [Span(f"↓ {count(newer, 'newer message')}", "info", "panel.bottom")]
        return Box(tabs(self, self.unread), rows, foot=foot)

    def _chips(self, width: int) -> list[Line]:
        """At most two rows of filters, with the chosen one among them."""
        chosen, chips = self.filter, []
        for filter in self.filters():
            channel = _channel(filter)
            unread = 0 if channel is None else self._unread.get(channel, 0)
            action = f"filter:{filter}"
            if filter == chosen:
                chips.append([Span(f" {filter} ", "badge bold", action)])
            else:
                number = Span(f"{unread} " if unread else "", "info bold", action)
                chips.append([Span(f" {filter} ", "" if unread else "muted", action), number])
        rows = flow(chips, width, "")
        at = next(n for n, row in enumerate(rows) if any("badge" in span.style for span in row))
        return rows[max(0, min(at, len(rows) - 2)) :][:2]

    def hints(self) -> list[Line]:
        desk = self.desk
        return [
            self.arrows("panel.left", "panel.right", "channel"),
            self.arrows("panel.up", "panel.down", "select"),
            desk.hint("panel.open", "read"),
            desk.hint("panel.message", "write"),
            desk.hint("channels.reply", "reply"),
        ]

    # Acting

    async def act(self, action: str) -> str | None:
        verb, _, id = action.partition(":")
        posts = self._traffic.posts
        post = posts.get(id or self._menu.selected(list(posts)) or "")
        if verb in ("panel.left", "panel.right"):
            filters = self.filters()
            index = filters.index(self.filter) + (1 if verb == "panel.right" else -1)
            self.set_filter(filters[index % len(filters)])
        elif verb == "panel.message" and self.filter.startswith("#"):
            return f"message:{self.filter}"
        elif verb in ("open", "panel.open") and post:
            from control_room.ui.dialogs.history import read_post

            await read_post(self.desk, post)
        elif verb == "channels.reply" and post:
            return traffic.reply_action(post)
        else:
            return await super().act(action)
        return None

    def move(self, by: int) -> None:
        self._menu.move(list(self._traffic.posts), by)
