"""Queues the bot's own short answers, so that a `retry_after` never delays a decision."""

from __future__ import annotations

import asyncio
import contextlib
from collections import deque
from collections.abc import Awaitable, Callable

from control_room.base.background import Wakeup
from control_room.transports.records import Refused, TryLater
from control_room.transports.telegram.api import Api, Place
from control_room.transports.telegram.texts import LONGEST, Page, shortened, units

_MOST_WAITING = 100


class Notes:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._waiting: deque[Callable[[], Awaitable[object]]] = deque()
        self._wakeup = Wakeup()

    def say(self, chat: int, text: str) -> None:
        self.answer(Place(chat), text)

    def answer(self, place: Place, text: str) -> None:
        self._add(lambda: self._api.send(place, Page(shortened(text, LONGEST))))

    def show(self, chat: int, page: Page, filename: str) -> None:
        place = Place(chat)
        if units(page.text) <= LONGEST:
            self._add(lambda: self._api.send(place, page))
        else:
            self._add(lambda: self._api.send_file(place, filename, page.exact.encode(), page.head))

    def react(self, chat: int, message: int, emoji: str) -> None:
        self._add(lambda: self._api.react(chat, message, emoji))

    def remove_buttons(self, chat: int, message: int) -> None:
        self._add(lambda: self._api.remove_buttons(chat, message))

    def _add(self, call: Callable[[], Awaitable[object]]) -> None:
        if len(self._waiting) < _MOST_WAITING:
            self._waiting.append(call)
            self._wakeup.wake()

    async def run(self) -> None:
        while True:
            while not self._waiting:
                await self._wakeup.wait()
            try:
                with contextlib.suppress(Refused):
                    await self._waiting[0]()
            except TryLater as error:
                await asyncio.sleep(error.seconds)
            else:
                self._waiting.popleft()
