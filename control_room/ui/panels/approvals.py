"""Shows the inbox: the card of the item that a key would answer, and a list of the others."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence
from itertools import islice

from textual.timer import Timer

from control_room.cards.similar import similar_groups, similar_together
from control_room.cards.target import names_files
from control_room.model import Request
from control_room.model.events import Event, RequestSettled
from control_room.model.inbox import SYMBOLS, InboxItem
from control_room.model.links import is_stale
from control_room.room.inbox.derived import UNFINISHED
from control_room.ui import card, inbox_item
from control_room.ui.answer_guard import AnswerGuard
from control_room.ui.context import Loader, ScreenContext
from control_room.ui.geometry import Rect
from control_room.ui.lines import (
    Box,
    Line,
    Span,
    age,
    button,
    flow,
    restyle,
    rule,
    spread,
    wrap,
)
from control_room.ui.panels import answering
from control_room.ui.panels.panel import Panel
from control_room.ui.scrolling import Page

_NOTHING = [Span("Nothing needs you.", "muted")]
_LISTED = 5
_LEAST_HEIGHT = 4
"""The frame, the headline and one row of the request."""
_MOST_LAID_OUT_AT_ONCE = 8000
"""An input of up to this many characters is laid out at once, and a longer one in a thread."""


class Approvals(Panel):
    """Draws the current card, and answers it unless the answer guard finds the key too soon."""

    ID = KEYS = "approvals"
    TITLE = "Inbox"

    def __init__(self, ui: ScreenContext) -> None:
        super().__init__(ui)
        self.guard = AnswerGuard()
        self.item: InboxItem | None = None
        self.request: Request | None = None
        """The request that `item` stands for, if it is one."""
        self._queue: list[InboxItem] = []
        self._requests: dict[str, Request] = {}
        self._body: list[Line] | None = None
        self._width = 0
        self._page = Page()
        self._last_decision: Line = []
        self._refused = False
        self._hidden = False
        self._arrived_covered = False
        self._terminal_answers = False
        self._timer: Timer | None = None
        self._loader = Loader(ui, self._load)

    # Following the queue

    def take(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, RequestSettled):
                what = card.list_row(event.request, event.decision.input)
                self._last_decision = [card.OUTCOMES[event.decision.behavior], *what]
        self._requests = {r.id: r for r in similar_together(self.ui.room.pending())}
        items = {item.id: item for item in self.ui.room.inbox()}
        self._queue = [items.pop(id) for id in self._requests if id in items]
        self._queue += [item for item in items.values() if item.kind != "request"]
        self._queue.sort(key=lambda item: item.stale)
        # While the person is elsewhere, only a request keeps its place against a more urgent item.
        shown = self._find(self.item.id) if self.item else None
        stays = shown and (self.active or (self.request and not shown.stale))
        self._choose(shown if stays else next(iter(self._queue), None))

    def _find(self, id: str) -> InboxItem | None:
        return next((item for item in self._queue if item.id == id), None)

    def go_to(self, id: str) -> None:
        """Show the item that the person has asked for by a key."""
        item = self._find(id)
        if item and item != self.item:
            self.guard.choose(None)
            self._choose(item)

    def go_to_requests(self) -> None:
        """Show the first request, if one waits and the card is something less urgent."""
        self.take(())  # A request may have opened since the screen was last drawn.
        first = next((id for id, request in self._requests.items() if not is_stale(request)), None)
        if first and (self.request is None or is_stale(self.request)):
            self.go_to(first)

    def _choose(self, item: InboxItem | None) -> None:
        if item != self.item:
            if self.item:
                self._ask_terminal()
            self._arrived_covered = self._covered()
            self.item = item
            self.request = self._requests.get(item.id) if item else None
            self._body = None
            self._width = 0
            self._page = Page()
            self._refused = False
            shown = f"{item.id} {item.stale} {item.text}" if item else None
            self.guard.show(shown, time.monotonic(), watched=self.active)

    def _ask_terminal(self) -> None:
        """Hold answers until the terminal confirms that it has drawn what was sent to it."""
        if self._terminal_answers:
            self.guard.behind = True
            self.ui.app.client.ask_for_receipt()

    def terminal_answered(self) -> None:
        """Note that the terminal has drawn everything that was sent to it."""
        self._terminal_answers = True
        self.guard.catch_up(time.monotonic(), watched=self.active)

    @property
    def _too_short(self) -> bool:
        return self.rect is None or self.rect.height < _LEAST_HEIGHT

    def _covered(self) -> bool:
        """Return whether a dialog covers the card. Only columns count, as both grow downwards."""
        own, others = self.rect, [dialog.rect for dialog in self.ui.dialogs]
        return any(not (own and rect) or rect.x + rect.width > own.x for rect in others)

    def _lay_out(self, width: int) -> None:
        if self.item is None or width == self._width:
            return
        self._width = width
        if self.request is None:
            self._body = inbox_item.body(self.item, width)
        elif names_files(self.request) or len(repr(self.request.input)) > _MOST_LAID_OUT_AT_ONCE:
            self._loader.request()
        else:
            self._body = card.body(self.request, width)

    async def _load(self) -> None:
        if request := self.request:
            body = await asyncio.to_thread(card.body_with_disk, request, self._width)
            if request is self.request:
                if self._body is None and self.active:
                    self.guard.reveal(time.monotonic())
                self._body = body
                self.ui.changed()

    def put(self, rect: Rect | None) -> None:
        if rect and (self._hidden or (self._arrived_covered and not self._covered())):
            self.guard.reveal(time.monotonic())
            self._arrived_covered = self._covered()
        self._hidden = rect is None
        super().put(rect)

    def entered(self) -> None:
        self.guard.enter()

    # Drawing

    def wanted_height(self, width: int) -> int:
        """Return how many rows would show the whole card."""
        if self.item is None:
            return 3
        self._lay_out(width - 4)
        above, below = self._head_and_foot(self.item, width - 4)
        return 2 + len(above) + max(1, len(self._body or ())) + len(below)

    def box(self, width: int, height: int) -> Box:
        title = [self.heading("Inbox")]
        if (item := self.item) is None:
            return Box(title, [self._last_decision or _NOTHING])
        self._lay_out(width)
        above, below = self._head_and_foot(item, width)
        room = height - len(above) - len(below)
        body = self._body or [[Span("Reading…", "muted")]]
        if room < min(3, len(body)):
            above, below = above[:1], self._buttons(item, width)
            room = height - len(above) - len(below)
        rows, hidden = self._page.show(body, room)
        title.append(Span(f" {len(self._queue)}", "warning bold"))
        corner = self._corner(item)
        return Box(
            title, above + rows + below, corner, restyle(hidden, "", "panel.open"), "warning"
        )

    def _head_and_foot(self, item: InboxItem, width: int) -> tuple[list[Line], list[Line]]:
        """Return the rows above the card's body, and the rows below it."""
        headline = card.headline(self.request) if self.request else inbox_item.headline(item)
        above = [*wrap(headline, width)[:3], []]
        return above, [[], *self._buttons(item, width), *self._other_rows(item, width)]

    def _other_rows(self, shown: InboxItem, width: int) -> list[Line]:
        """Return a row for each of the first other items. Similar requests share one."""
        groups = similar_groups(r for r in self._requests.values() if r.id != shown.id)
        mark = Span(f"{SYMBOLS['request']} ", "warning bold")
        entries = [
            (r.id, r.created, [mark, *card.list_row(r)], len(like)) for r, *like in groups[:_LISTED]
        ]
        others = (item for item in self._queue if item.kind != "request" and item.id != shown.id)
        for item in islice(others, _LISTED - len(entries)):
            entries.append((item.id, item.created, inbox_item.list_row(item), 0))
        rows = [rule(width)] if entries else []
        unlisted = len(self._queue) - 1
        stale = {item.id for item in self._queue if item.stale}
        for id, created, line, similar in entries:
            waited = [Span(f" {age(time.time() - created)[0]}", "muted")]
            if similar:
                waited.insert(0, Span(f" +{similar} similar", "info"))
            if id in stale:
                waited = [Span(" link down", "error")]
            rows.append(restyle(spread(line, waited, width), "", f"show:{id}"))
            unlisted -= 1 + similar
        if unlisted > 0:
            rows.append([Span(f"and {unlisted} more", "muted", "panel.right")])
        return rows

    def _answers(self, item: InboxItem) -> dict[str, str]:
        if item.stale:
            return {}
        return answering.request_answers(self.request) if self.request else inbox_item.answers(item)

    def _buttons(self, item: InboxItem, width: int) -> list[Line]:
        ready = self.active and not self.guard.wait(time.monotonic())
        buttons = (
            button(
                self.ui.keys.label(id),
                word,
                f"{id}:{item.id}",
                "go" if ready and id in ("approvals.approve", "approvals.reply") else "button",
            )
            for id, word in self._answers(item).items()
        )
        fit_only_without_gaps = self.request is not None and 49 <= width < 53
        return flow(buttons, width, "" if fit_only_without_gaps else " ")

    def _corner(self, item: InboxItem) -> Line:
        """Return the card's age and place in the queue, and set the timer that updates them."""
        now = time.time()
        settling = self.guard.wait(time.monotonic())
        changes = min(age(now - other.created)[1] for other in [item, *self._queue[: _LISTED + 1]])
        if self._timer:
            self._timer.stop()
        self._timer = self.set_timer((settling or changes) + 0.01, self.redraw)
        if self._too_short and self.active:
            return [Span(" needs a taller window ", "attention")]
        if item.stale:
            return [Span(" link down: takes no answer ", "attention")]
        if self._refused:
            return [Span(" too soon: pause, then answer ", "attention")]
        text = "new" if settling else age(now - item.created)[0]
        if len(self._queue) > 1:
            text = f"{self._queue.index(item) + 1} of {len(self._queue)} · {text}"
        return [Span(text, "warning bold" if settling else "muted")]

    def hints(self) -> list[Line]:
        audit = self.ui.hint("panel.search", "audit log")
        if self.item is None:
            return [audit]
        answers = self._answers(self.item)
        hints = [self.ui.hint(id, word) for id, word in answers.items()]
        if len(self._queue) > 1:
            hints.append(self.arrows("panel.left", "panel.right", "item"))
        hints.append(self.arrows("panel.up", "panel.down", "scroll"))
        if "panel.open" not in answers:
            hints.append(self.ui.hint("panel.open", "enlarge"))
        return [*hints, audit]

    # Answering

    def _is_answer(self, id: str | None) -> bool:
        keys = answering.item_keys(self.item) if self.item else inbox_item.REQUEST_KEYS
        return id in keys

    async def press(self, key: str, character: str | None) -> str | None:
        id = self.ui.keys.action(self.KEYS, key)
        if self.item and self.item.id == UNFINISHED:
            own = self.ui.keys.action("leftovers", key)
            id = own if self._is_answer(own) else id
        if id and self._is_answer(id):
            await self._answer(id, click=False)
            return None
        means_nothing = id is None or id.startswith("approvals.")
        self.guard.note(key, time.monotonic(), stray=means_nothing and character is not None)
        return None if means_nothing else await super().press(key, character)

    async def act(self, action: str) -> str | None:
        verb, _, id = action.partition(":")
        item = self.item
        if verb == "panel.search":
            return "audit"
        if item is None:
            return await super().act(action)
        if self._is_answer(verb):
            if id in ("", item.id):
                await self._answer(verb, click=True)
        elif verb == "show":
            self._choose(self._find(id) or item)
        elif verb in ("panel.left", "panel.right"):
            index = self._queue.index(item) + (1 if verb == "panel.right" else -1)
            self._choose(self._queue[index % len(self._queue)])
        elif verb == "panel.open":
            return await self._open(item)
        else:
            return await super().act(action)
        return None

    async def _open(self, item: InboxItem) -> str | None:
        """Show an item in full, or return the action that leads to its pane or its diff."""
        from control_room.ui.dialogs.inbox import read_item
        from control_room.ui.dialogs.requests import read_request

        if self.request:
            await read_request(self.ui, self.request)
        elif item.in_pane:
            return f"agent:{item.agent}"
        elif item.kind == "review":
            return f"changes:{item.agent}"
        else:
            await read_item(self.ui, item)
        return None

    async def _answer(self, id: str, *, click: bool) -> None:
        if self.guard.behind:
            self._ask_terminal()  # Its answer may have been lost.
        admitted = self.guard.admits(id, time.monotonic(), click=click)
        item = self.item
        self._refused = item is not None and (self._too_short or not (admitted and self._body))
        if item is None or self._refused or item.stale:
            return
        if id == "approvals.always":
            # Should no dialog open, the keys meant for it must not land on the card.
            self.guard.note(id, time.monotonic(), stray=True)
        if self.request:
            await answering.answer_request(self.ui, id, self.request)
        else:
            await answering.answer_item(self.ui, id, item)

    def move(self, by: int) -> None:
        self._page.top += by

    def wheel(self, rows: int) -> None:
        self.move(rows)

    def page_step(self) -> int:
        return max(1, self._page.height - 1)
