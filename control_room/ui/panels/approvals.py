"""Shows the queue of requests, and the card of the one that a key would answer."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence

from textual.timer import Timer

from control_room.actions.subjects.requests import Approve, Deny, OfferRules
from control_room.cards.questions import is_question, questions
from control_room.cards.similar import similar_groups, similar_together
from control_room.cards.summary import card_kind
from control_room.cards.target import names_files
from control_room.model import Request
from control_room.model.events import Event, RequestSettled
from control_room.ui import card
from control_room.ui.answer_guard import AnswerGuard
from control_room.ui.context import Loader, ScreenContext
from control_room.ui.geometry import Rect
from control_room.ui.lines import (
    Box,
    Line,
    Span,
    age,
    button,
    cut,
    flow,
    restyle,
    rule,
    spread,
    wrap,
)
from control_room.ui.panels.panel import Panel
from control_room.ui.scrolling import Page

_ANSWERS = {
    "approvals.approve": "approve",
    "approvals.deny": "deny",
    "approvals.reason": "reason",
    "approvals.edit": "edit",
    "approvals.always": "always",
}
_ANSWERS_FOR_KIND = {
    "call": _ANSWERS,
    "question": {"approvals.approve": "answer", "approvals.deny": "decline"},
    "plan": {
        "approvals.approve": "accept",
        "approvals.deny": "reject",
        "approvals.reason": "comment",
        "approvals.edit": "edit",
    },
}
_GUARDED = (*_ANSWERS, "approvals.editor")
_NOTHING = [Span("Nothing to approve.", "muted")]
_LISTED = 3
_LEAST_HEIGHT = 4
"""The frame, the headline and one row of the request."""
_MOST_LAID_OUT_AT_ONCE = 8000
"""An input of up to this many characters is laid out at once, and a longer one in a thread."""


class Approvals(Panel):
    """Draws the current card, and answers it unless the answer guard finds the key too soon."""

    ID = KEYS = "approvals"

    def __init__(self, ui: ScreenContext) -> None:
        super().__init__(ui)
        self.guard = AnswerGuard()
        self.request: Request | None = None
        self._queue: list[Request] = []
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
        self._queue = similar_together(self.ui.room.pending())
        if self.request not in self._queue:
            self._choose(self._queue[0] if self._queue else None)

    def _choose(self, request: Request | None) -> None:
        if request != self.request:
            if self.request:
                self._ask_terminal()
            self._arrived_covered = self._covered()
            self.request = request
            self._body = None
            self._width = 0
            self._page = Page()
            self._refused = False
            self.guard.show(request.id if request else None, time.monotonic(), watched=self.active)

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
        if self.request is None or width == self._width:
            return
        self._width = width
        if names_files(self.request) or len(repr(self.request.input)) > _MOST_LAID_OUT_AT_ONCE:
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
        if self.request is None:
            return 3
        self._lay_out(width - 4)
        above, below = self._head_and_foot(self.request, width - 4)
        return 2 + len(above) + max(1, len(self._body or ())) + len(below)

    def box(self, width: int, height: int) -> Box:
        title = [self.heading("Approvals")]
        if (request := self.request) is None:
            return Box(
                title, [self._last_decision or _NOTHING], foot=self._waiting_in_pane(width - 2)
            )
        self._lay_out(width)
        above, below = self._head_and_foot(request, width)
        room = height - len(above) - len(below)
        if room < 3:
            above, below = above[:1], self._buttons(request, width)
            room = height - len(above) - len(below)
        rows, hidden = self._page.show(self._body or [[Span("Reading…", "muted")]], room)
        title.append(Span(f" {len(self._queue)}", "warning bold"))
        corner = self._corner(request)
        return Box(
            title, above + rows + below, corner, restyle(hidden, "", "panel.open"), "warning"
        )

    def _waiting_in_pane(self, width: int) -> Line:
        """Return a line that names an agent who waits in its pane, and so has no card here."""
        agents = self.ui.room.agents()
        name = next((agent.name for agent in agents if agent.waits_in_pane), "")
        if not name:
            return []
        text = f"{self.ui.keys.describe('needs_you')}: {name} waits in its pane"
        return cut([Span(text, "warning", "needs_you")], width)

    def _head_and_foot(self, request: Request, width: int) -> tuple[list[Line], list[Line]]:
        """Return the rows above the card's body, and the rows below it."""
        above = [*wrap(card.headline(request), width)[:3], []]
        below = [[], *self._buttons(request, width)]
        groups = similar_groups(other for other in self._queue if other is not request)
        if groups:
            below.append(rule(width))
        for other, *similar in groups[:_LISTED]:
            waited = [Span(f" {age(time.time() - other.created)[0]}", "muted")]
            if similar:
                waited.insert(0, Span(f" +{len(similar)} similar", "info"))
            below.append(
                restyle(spread(card.list_row(other), waited, width), "", f"show:{other.id}")
            )
        if unlisted := sum(map(len, groups[_LISTED:])):
            below.append([Span(f"and {unlisted} more", "muted", "panel.right")])
        return above, below

    def _buttons(self, request: Request, width: int) -> list[Line]:
        ready = self.active and not self.guard.wait(time.monotonic())
        buttons = (
            button(
                self.ui.keys.label(id),
                word,
                f"{id}:{request.id}",
                "go" if ready and id == "approvals.approve" else "button",
            )
            for id, word in _ANSWERS_FOR_KIND[card_kind(request)].items()
        )
        return flow(buttons, width, " " if width >= 53 or width < 49 else "")

    def _corner(self, request: Request) -> Line:
        """Return the card's age and place in the queue, and set the timer that updates them."""
        now = time.time()
        settling = self.guard.wait(time.monotonic())
        changes = min(age(now - other.created)[1] for other in [request, *self._queue[:_LISTED]])
        if self._timer:
            self._timer.stop()
        self._timer = self.set_timer((settling or changes) + 0.01, self.redraw)
        if self._too_short and self.active:
            return [Span(" needs a taller window ", "attention")]
        if self._refused:
            return [Span(" too soon: pause, then answer ", "attention")]
        text = "new" if settling else age(now - request.created)[0]
        if len(self._queue) > 1:
            text = f"{self._queue.index(request) + 1} of {len(self._queue)} · {text}"
        return [Span(text, "warning bold" if settling else "muted")]

    def hints(self) -> list[Line]:
        audit = self.ui.hint("panel.search", "audit log")
        if self.request is None:
            return [audit]
        answers = _ANSWERS_FOR_KIND[card_kind(self.request)]
        hints = [self.ui.hint(id, word) for id, word in answers.items()]
        if len(self._queue) > 1:
            hints.append(self.arrows("panel.left", "panel.right", "request"))
        scroll = self.arrows("panel.up", "panel.down", "scroll")
        return [*hints, scroll, self.ui.hint("panel.open", "enlarge"), audit]

    # Answering

    async def press(self, key: str, character: str | None) -> str | None:
        id = self.ui.keys.action(self.KEYS, key)
        if id in _GUARDED:
            await self._answer(id, click=False)
            return None
        self.guard.note(key, time.monotonic(), stray=id is None and character is not None)
        return await super().press(key, character)

    async def act(self, action: str) -> str | None:
        verb, _, id = action.partition(":")
        request = self.request
        if verb == "panel.search":
            return "audit"
        if request is None:
            return await super().act(action)
        if verb in _GUARDED:
            if id in ("", request.id):
                await self._answer(verb, click=True)
        elif verb == "show":
            self._choose(next((other for other in self._queue if other.id == id), request))
        elif verb in ("panel.left", "panel.right"):
            index = self._queue.index(request) + (1 if verb == "panel.right" else -1)
            self._choose(self._queue[index % len(self._queue)])
        elif verb == "panel.open":
            from control_room.ui.dialogs.requests import read_request

            await read_request(self.ui, request)
        else:
            return await super().act(action)
        return None

    async def _answer(self, id: str, *, click: bool) -> None:
        if self.guard.behind:
            self._ask_terminal()  # Its answer may have been lost.
        admitted = self.guard.admits(id, time.monotonic(), click=click)
        request, ui = self.request, self.ui
        self._refused = request is not None and (self._too_short or not (admitted and self._body))
        if request is None or self._refused:
            return
        if id == "approvals.deny":
            ui.ask_for(Deny(request.id))
        elif id == "approvals.approve" and not is_question(request):
            ui.ask_for(Approve(request.id))
        else:
            await self._open_dialog(id, request)

    async def _open_dialog(self, id: str, request: Request) -> None:
        from control_room.ui.dialogs.question import Questions
        from control_room.ui.dialogs.requests import Always, EditRequest, Reason

        ui = self.ui
        if id == "approvals.approve":
            await Questions(ui, request, questions(request)).open()
        elif id == "approvals.reason":
            await Reason(ui, request).open()
        elif id == "approvals.always":
            # Should no dialog open, the keys meant for it must not land on the card.
            self.guard.note(id, time.monotonic(), stray=True)
            await Always(ui, request, await ui.do(OfferRules(request.id))).open()
        else:
            dialog = EditRequest(ui, request)
            await dialog.open()
            if id == "approvals.editor":
                await dialog.act("dialog.editor")

    def move(self, by: int) -> None:
        self._page.top += by

    def wheel(self, rows: int) -> None:
        self.move(rows)

    def page_step(self) -> int:
        return max(1, self._page.height - 1)
