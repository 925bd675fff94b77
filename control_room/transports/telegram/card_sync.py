"""Keeps the cards on each phone the same as what waits in the room.

It compares the two and mends one difference at a time. So there is no queue to lose in an outage,
and a card from before a restart is closed like any other.
"""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections import deque

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from control_room.actions.subjects.requests import FindDecision
from control_room.base.background import Wakeup
from control_room.base.capped import drop_oldest
from control_room.model import Request, events
from control_room.model.inbox import InboxItem
from control_room.transports.records import Refused, TryLater
from control_room.transports.telegram import cards, waiting
from control_room.transports.telegram.api import Place
from control_room.transports.telegram.questions import Form
from control_room.transports.telegram.session import BotSession
from control_room.transports.telegram.texts import Page
from control_room.transports.telegram.waiting import Held, WaitingItem

_STUCK_AFTER = 5.0
"""A CLI can draw its dialog a moment before its request reaches the room."""
_MOST_OUTCOMES = 1000
_STALE = "⚠ The link to its room is down, so this takes no answer for now."
_CHANGES = (
    events.InboxChanged,
    events.PauseChanged,
    events.LeftoversChanged,
    events.AgentChanged,
    events.TeamChanged,
    events.SettingsChanged,
)


class Posted(Struct):
    """Identifies a message that the bot sent, and has to close when its item ends."""

    key: str
    chat: int
    id: int
    page: Page
    extra: bool = False
    """It is not the item's card, but belongs to it."""
    stale: bool = False
    """It is shown without its buttons for now."""


class CardSync:
    def __init__(self, session: BotSession) -> None:
        self._session = session
        self._wakeup = Wakeup()
        self._posted: list[Posted] = []
        self._extras: deque[tuple[str, int, Page]] = deque()
        self._forms: dict[str, Form | None] = {}
        self._due: dict[str, float] = {}
        self._held: dict[str, str] = {}
        """The key of each held record."""
        self._filed: set[tuple[str, int, str]] = set()
        self._refused: set[tuple[str, int]] = set()
        self._wanted_again: set[tuple[str, int]] = set()
        self.outcomes: dict[str, str] = {}
        """How the latest items ended, by key."""

    async def open(self) -> None:
        self._posted = msgspec.convert(await self._session.load("cards", []), list[Posted])

    def wake(self) -> None:
        self._wakeup.wake()

    def key_of(self, chat: int, message: int) -> str | None:
        return next((p.key for p in self._posted if (p.chat, p.id) == (chat, message)), None)

    def form(self, request: Request) -> Form | None:
        if request.id not in self._forms:
            self._forms[request.id] = Form.of(request)
        return self._forms[request.id]

    def add(self, key: str, chat: int, page: Page) -> None:
        """Send one more message about an item, to be closed along with its card."""
        self._extras.append((key, chat, page))
        self.wake()

    def show_again(self, chat: int) -> int:
        """Send every card anew, without delay. Returns how many there are."""
        found = waiting.waiting(self._session.context)
        self._wanted_again |= {(key, chat) for key in found}
        self.wake()
        return len(found)

    def heard_from(self, chat: int) -> None:
        """Try a chat again, since a bot may write only to those who have written to it."""
        if refused := {pair for pair in self._refused if pair[1] == chat}:
            self._refused -= refused
            self.wake()

    async def run(self) -> None:
        unsubscribe = self._session.context.operator("").subscribe(self._follow)
        try:
            while True:
                try:
                    if not await self._correct_one():
                        now = time.time()
                        waits = [due - now for due in self._due.values() if due]
                        await self._wakeup.wait(min(waits, default=None))
                except TryLater as error:
                    await asyncio.sleep(error.seconds)
        finally:
            unsubscribe()

    def _follow(self, event: events.Event) -> None:
        match event:
            case events.RequestSettled(request, decision) if request.id in self._due:
                self._ended(request.id, cards.outcome(decision))
            case events.MessageChanged(message) if key := self._held.get(message.id):
                if message.hold not in waiting.HOLDS or waiting.key_of_held(message) != key:
                    self._ended(self._held.pop(message.id), cards.fate(message))
            case events.MessageChanged(message) if message.hold in waiting.HOLDS:
                self.wake()
            case _ if isinstance(event, _CHANGES):
                self.wake()

    def _ended(self, key: str, outcome: str) -> None:
        self.outcomes[key] = outcome
        drop_oldest(self.outcomes, _MOST_OUTCOMES)
        self.wake()

    async def _correct_one(self) -> bool:
        """Correct a difference between the cards and what waits. Return whether there was one."""
        found, people = waiting.waiting(self._session.context), self._session.people()
        self._update_due_times(found)
        for posted in self._posted:
            if posted.key not in found:
                return await self._close(posted, await self._outcome(posted.key))
            if posted.chat not in people:
                return await self._close(posted, "➖ This chat no longer has access.")
            if waiting.has_gone_stale(found[posted.key]) != posted.stale:
                return await self._turn_stale(posted, stale=not posted.stale)
            form = None if posted.stale else self._forms.get(posted.key)
            if form and not posted.extra and form.buttons() != posted.page.buttons:
                return await self._update(posted, replace(posted.page, buttons=form.buttons()))
        if self._extras:
            if self._extras[0][0] in found:
                await self._post(*self._extras[0], extra=True)
            self._extras.popleft()
            return True
        done = self._refused | {(p.key, p.chat) for p in self._posted if not p.extra}
        for key, item in found.items():
            if waiting.has_gone_stale(item):
                continue
            for pair in ((key, chat) for chat in people):
                again = self._wanted_again & {pair}
                if again or not (self._due[key] or pair in done):
                    await self._post(*pair, await asyncio.to_thread(cards.card, key, item))
                    self._wanted_again -= again
                    return True
        return False

    def _update_due_times(self, found: dict[str, WaitingItem]) -> None:
        """Note when each item's card is due, and forget ended items. A time of 0 means now."""
        now, delay = time.time(), self._session.options.delay_seconds
        for key, item in found.items():
            if key not in self._due:
                since = _since(item, now)
                least = _STUCK_AFTER if isinstance(item, InboxItem) and item.in_pane else 0
                self._due[key] = since + max(delay, least)
            if isinstance(item, Request):
                self.form(item)
        self._due = {key: due if due > now else 0 for key, due in self._due.items() if key in found}
        held = {key: item for key, item in found.items() if isinstance(item, Held)}
        self._held = {record.id: key for key in held for record in held[key].records}
        self._forms = {key: form for key, form in self._forms.items() if key in found}
        self._filed = {entry for entry in self._filed if entry[0] in found}
        self._refused = {pair for pair in self._refused if pair[0] in found}
        self._wanted_again = {pair for pair in self._wanted_again if pair[0] in found}

    async def _post(self, key: str, chat: int, page: Page, *, extra: bool = False) -> None:
        """Send a card. Its buttons go out only once its whole text has."""
        session = self._session
        name = f"{key[:7]}-rules.txt" if extra else f"{key[:7]}.txt"
        page, whole = await asyncio.to_thread(cards.fitted, page, name)
        try:
            if whole and (key, chat, name) not in self._filed:
                await session.api.send_file(
                    Place(chat), name, whole, "The whole text of the next message"
                )
                self._filed.add((key, chat, name))
            id = await session.api.send(Place(chat), page)
        except Refused as error:
            self._refused.add((key, chat))
            session.context.warn(str(chat), f"User {chat} got no card. {error}")
            return
        self._filed.discard((key, chat, name))
        self._posted.append(Posted(key, chat, id, page, extra))
        await session.save("cards", self._posted)
        session.context.warn(str(chat), None)

    async def _update(self, posted: Posted, page: Page) -> bool:
        with contextlib.suppress(Refused):  # The person may have deleted it.
            await self._session.api.edit(posted.chat, posted.id, page)
        posted.page = page
        return True

    async def _turn_stale(self, posted: Posted, *, stale: bool) -> bool:
        """Take a card's buttons away while its room's link is down, or put them back."""
        page = cards.closed(posted.page, _STALE) if stale else posted.page
        with contextlib.suppress(Refused):  # The person may have deleted it.
            await self._session.api.edit(posted.chat, posted.id, page)
        posted.stale = stale
        await self._session.save("cards", self._posted)
        return True

    async def _close(self, posted: Posted, outcome: str) -> bool:
        await self._update(posted, cards.closed(posted.page, outcome))
        self._posted.remove(posted)
        await self._session.save("cards", self._posted)
        return True

    async def _outcome(self, key: str) -> str:
        """Return how an item ended. The audit log has what happened while the bot was away."""
        if key in self.outcomes:
            return self.outcomes[key]
        if entry := await self._session.context.operator("").do(FindDecision(key)):
            return cards.outcome(entry.as_decision())
        return "➖ This no longer waits."


def _since(item: WaitingItem, now: float) -> float:
    if isinstance(item, Held):
        return item.records[0].created
    return item.created if isinstance(item, Request) else now
