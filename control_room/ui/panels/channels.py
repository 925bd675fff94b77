"""Shows the room's messages, with a filter for each channel."""

from __future__ import annotations

import time
from collections.abc import Sequence

from control_room.actions.subjects.messages import Steer
from control_room.base.errors import RoomError
from control_room.base.text import count
from control_room.model import Message
from control_room.model.events import Event, MessageChanged, Notice
from control_room.ui import post_list
from control_room.ui.answer_guard import AnswerGuard
from control_room.ui.context import Loader, ScreenContext
from control_room.ui.lines import Box, Line, Span, flow, hint, one_line, paragraphs, rule, spread
from control_room.ui.panels.panel import Panel, tabs
from control_room.ui.post_list import Post, PostList
from control_room.ui.scrolling import Menu

_HOW_TO_BEGIN = (
    "To begin, type in an agent's pane, as you would in its own terminal. "
    "It can share the work with its teammates, and what they say to each other shows here."
)
_FIRST_STEPS = {
    "message": "write to an agent",
    "tasks": "plan on the board",
    "add": "start another agent",
    "help": "list every key",
}
_MOST_LOADED = 1000
_STATES = {
    "starting": ("◌", "muted"),
    "up": ("●", "success"),
    "down": ("✗", "error"),
    "misconfigured": ("▲", "error"),
}


def _channel(filter: str) -> str | None:
    """Return the channel that a filter shows, "" for direct messages, or None for any other."""
    if filter == "direct":
        return ""
    return filter[1:] if filter.startswith("#") else None


def _matches_filter(message: Message, filter: str) -> bool:
    return filter == "all" or _channel(filter) == (message.channel or "")


def _steering_keys(post: Post) -> list[str]:
    """Return the ids of the keys that can act on a post."""
    waiting = post_list.steerable(post)
    ids = []
    if any(record.hold for record in waiting):
        ids.append("pass")
    if waiting:
        ids += ["drop", "edit", "redirect"]
    if post_list.lost(post):
        ids.append("resend")
    return [f"channels.{id}" for id in ids]


class Channels(Panel):
    """Lists posts as they arrive, and lets the person steer those that still wait."""

    ID = KEYS = "channels"

    def __init__(self, ui: ScreenContext) -> None:
        super().__init__(ui)
        self._recent = PostList()
        self._menu = Menu(follow=True)
        self._guard = AnswerGuard()
        self._changes_while_loading: list[MessageChanged] | None = None
        self._history = Loader(ui, self._load_history)

    @property
    def filter(self) -> str:
        return self.ui.view.filter if self.ui.view.filter in self.filters() else "all"

    def filters(self) -> list[str]:
        return ["all", "direct", *(f"#{name}" for name in self.ui.room.channels()), "waiting"]

    def on_mount(self) -> None:
        self._history.request()

    # Following the traffic

    def take(self, events: Sequence[Event]) -> None:
        changes = [event for event in events if isinstance(event, MessageChanged)]
        filter = self.filter
        if self._changes_while_loading is not None:
            self._changes_while_loading += changes
        if changes:
            self._follow(changes, filter)

    def _follow(self, changes: list[MessageChanged], filter: str) -> None:
        """Apply changes. The selection stays on a waiting post, then moves to the next held one."""
        waited = self.active and bool(post_list.steerable(self._selected or {}))
        if waited:
            self._menu.chosen = self._menu.selected(list(self._recent.posts))
        self._apply(changes, filter)
        if waited and not post_list.steerable(self._recent.posts.get(self._menu.chosen or "", {})):
            self._choose_held()
        self._guard.show(
            self._menu.selected(list(self._recent.posts)), time.monotonic(), watched=self.active
        )

    @property
    def _selected(self) -> Post | None:
        return self._recent.posts.get(self._menu.selected(list(self._recent.posts)) or "")

    def _choose_held(self) -> None:
        posts = self._recent.posts.items()
        held = (id for id, post in posts if any(record.hold for record in post.values()))
        self._menu.chosen = next(held, None)

    def _apply(self, changes: list[MessageChanged], filter: str) -> None:
        if filter == "waiting":
            self._recent = PostList(self.ui.room.waiting()[:_MOST_LOADED])
        for change in changes:
            if _matches_filter(change.message, filter):
                self._recent.take(change.message, new=change.new)

    async def _load_history(self) -> None:
        filter = self.filter
        channel = _channel(filter)
        meanwhile = self._changes_while_loading = []
        try:
            messages = await self.ui.room.history.messages(
                _MOST_LOADED, channel=channel or None, direct=channel == ""
            )
        finally:
            self._changes_while_loading = None
        if filter == self.filter:
            self._recent = PostList(messages)
            self._apply(meanwhile, filter)
            if self.active:
                self._choose_held()
            self._guard.choose(self._menu.selected(list(self._recent.posts)))
            self.ui.changed()

    def entered(self) -> None:
        if self._menu.chosen is None:
            self._choose_held()
        self._guard = AnswerGuard()
        self._guard.choose(self._menu.selected(list(self._recent.posts)))

    def left(self) -> None:
        self._menu.chosen = None

    def set_filter(self, filter: str) -> None:
        if filter != self.filter:
            self.ui.view.filter = filter
            self._recent = PostList()
            self._menu = Menu(follow=True)
            self._history.request()
        self.entered()

    # Drawing

    def box(self, width: int, height: int) -> Box:
        posts = self._recent.posts
        items = list(posts)
        rows = [*self._filter_rows(width), *self._transport_rows(width, height // 3)]
        rows.append(rule(width))
        rows += self._menu.show(
            items,
            lambda post: post_list.entry(posts[post], width - 1),
            (width, height - len(rows)),
            marked=self.active or self._menu.chosen is not None,
        )
        if not items:
            empty = "Nothing is waiting." if self.filter == "waiting" else "No messages yet."
            rows += paragraphs(empty, width, "muted", " ")
            if self.filter == "all":
                rows += self._first_steps(width)
        newer = len(items) - 1 - self._menu.index(items) if items else 0
        foot = hint(self.ui.keys.describe("message"), "write", "message")
        if self.active:
            foot = self.ui.hint("panel.message", "write")
        if newer:
            foot = [Span(f"↓ {count(newer, 'newer message')}", "info", "panel.bottom")]
        return Box(tabs(self), rows, foot=foot)

    def _first_steps(self, width: int) -> list[Line]:
        describe = self.ui.keys.describe
        steps = [[Span(" "), *hint(describe(id), text, id)] for id, text in _FIRST_STEPS.items()]
        return [[], *paragraphs(_HOW_TO_BEGIN, width, "", " "), [], *steps]

    def _filter_rows(self, width: int) -> list[Line]:
        """Return at most two rows of filters, with the chosen one among them."""
        chosen = self.filter
        chips = []
        for filter in self.filters():
            style = "badge bold" if filter == chosen else "muted"
            chips.append([Span(f" {filter} ", style, f"filter:{filter}")])
        rows = flow(chips, width, "")
        at = next(n for n, row in enumerate(rows) if any("badge" in span.style for span in row))
        return rows[max(0, min(at, len(rows) - 2)) :][:2]

    def _transport_rows(self, width: int, most: int) -> list[Line]:
        """Return the states of the transports in view. Troubled ones come first, with a reason."""
        shown = [
            status
            for status in self.ui.room.transports()
            if self.filter in ("all", "waiting", f"#{status.channel}")
        ]
        rows: list[Line] = []
        for status in sorted(shown, key=lambda status: status.state == "up"):
            mark, style = _STATES[status.state]
            name = [
                Span(f" #{status.channel}", "info"),
                Span(f" {one_line(status.transport)}", "muted"),
            ]
            rows.append(spread(name, [Span(f" {mark} {status.state}", style)], width))
            if status.detail and (status.state != "up" or self.filter.startswith("#")):
                tone = "muted" if status.state == "up" else style
                rows += paragraphs(status.detail, width, tone, "   ")[:3]
        return rows[:most]

    def hints(self) -> list[Line]:
        ui = self.ui
        return [
            *(
                ui.hint(id, id.removeprefix("channels."))
                for id in _steering_keys(self._selected or {})
            ),
            self.arrows("panel.left", "panel.right", "channel"),
            self.arrows("panel.up", "panel.down", "select"),
            ui.hint("panel.open", "read"),
            ui.hint("panel.message", "write"),
            ui.hint("channels.reply", "reply"),
            ui.hint("panel.search", "search"),
            ui.hint("panel.export", "export"),
        ]

    # Acting

    async def act(self, action: str) -> str | None:
        verb, _, id = action.partition(":")
        posts = self._recent.posts
        post = posts.get(id or self._menu.selected(list(posts)) or "")
        if verb in ("panel.left", "panel.right"):
            filters = self.filters()
            index = filters.index(self.filter) + (1 if verb == "panel.right" else -1)
            self.set_filter(filters[index % len(filters)])
        elif verb == "panel.message" and self.filter.startswith("#"):
            return f"message:{self.filter}"
        elif verb in ("open", "panel.open") and post:
            from control_room.ui.dialogs.history import read_post

            if verb == "open" and post is not self._selected and _steering_keys(post):
                self._menu.chosen = id  # Its keys now show in the footer. Another click reads it.
                self._guard.choose(id)
                return None
            await read_post(self.ui, post)
        elif verb == "channels.reply" and post:
            return post_list.reply_action(post)
        elif verb == "channels.replay" and post:
            return f"replay:{post_list.first(post).id}"
        elif verb == "panel.export":
            from control_room.ui.dialogs.history import export

            thread = post_list.first(post).thread if post else None
            await export(self.ui, thread or self._exported_channel(post))
        elif post and verb in _steering_keys(post):
            await self._steer(verb, post)
        else:
            return await super().act(action)
        return None

    def _exported_channel(self, post: Post | None) -> str:
        channel = post_list.first(post).channel if post else _channel(self.filter)
        if not channel:
            raise RoomError("Select a message that is in a thread or a channel.")
        return f"#{channel}"

    async def _steer(self, id: str, post: Post) -> None:
        from control_room.ui.dialogs.steering import EditMessage, Redirect, Resend

        ui = self.ui
        message = post_list.foremost(post)
        if not self._guard.admits(id, time.monotonic()):
            ui.toast(Notice("Too soon: pause, then press it again."))
        elif id == "channels.pass":
            ui.ask_for(Steer("pass", message.post))
        elif id == "channels.drop":
            ui.ask_for(Steer("drop", message.post))
        elif id == "channels.resend":
            await Resend(ui, post_list.lost(post)[0]).open()
        else:
            await (EditMessage if id == "channels.edit" else Redirect)(ui, message).open()

    def move(self, by: int) -> None:
        self._menu.move(list(self._recent.posts), by)
        self._guard.choose(self._menu.selected(list(self._recent.posts)))
