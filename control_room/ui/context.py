"""Holds what all parts of the screen share: the room, the keys, the colours and the saved view."""

from __future__ import annotations

import asyncio
import contextvars
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, ClassVar, Protocol, TypeVar

import msgspec

from control_room.actions.action import Action
from control_room.base.background import Tasks
from control_room.base.errors import RoomError
from control_room.base.text import count
from control_room.config.keys import Keymap
from control_room.model.events import Notice
from control_room.room.alerts.triggers import AlertTriggers
from control_room.room.history.absence import Absence
from control_room.room.operator.dispatcher import LocalOperator
from control_room.room.operator.saved_view import SavedView
from control_room.ui.display.driver import AttachedApp
from control_room.ui.geometry import Rect
from control_room.ui.lines import Line, hint
from control_room.ui.themes import colors_of
from control_room.ui.view import recall

T = TypeVar("T")
LINK_PATIENCE = 1.5
"""Seconds for which keys wait behind one that needs a linked room's answer."""


class OpenDialog(Protocol):
    """Describes what the layout, the keys and the mouse need from an open dialog."""

    CLOSES_UNASKED: ClassVar[bool]
    rect: Rect | None

    def lay_out(self) -> None: ...

    def paste(self, text: str) -> None: ...

    async def press(self, key: str, character: str | None) -> str | None: ...

    async def act(self, action: str) -> str | None: ...

    def close(self) -> None: ...


class ScreenContext:
    def __init__(
        self,
        app: AttachedApp,
        operator: LocalOperator,
        saved_view: SavedView,
        alerts: AlertTriggers,
        absence: Absence,
    ) -> None:
        self.app = app
        self.operator = operator
        self.room = operator.state
        self.alerts = alerts
        self.absence = absence
        self._saved_view = saved_view
        self.keys = Keymap(self.room.settings.keys)
        self.view = recall(saved_view.value, self.room.settings)
        self.colors = colors_of(self.view.theme, None)
        self.notices: deque[tuple[float, Notice]] = deque(maxlen=100)
        self.drafts: dict[tuple[str, str], str] = {}
        """The messages that were begun and not sent, by recipient and thread, the latest last."""
        self.dialogs: list[OpenDialog] = []
        """The open ones, from the bottom up."""
        self.changed: Callable[[], None] = lambda: None
        """Has the screen laid out and drawn again."""
        self.toast: Callable[[Notice], None] = lambda _: None
        self._tasks = Tasks()

    def follow_settings(self) -> None:
        self.remember()
        self.keys = Keymap(self.room.settings.keys)
        self.view = recall(self._saved_view.value, self.room.settings)

    def remember(self) -> None:
        """Save the view in the room, if it has changed."""
        view = msgspec.json.decode(msgspec.json.encode(self.view))
        if view != self._saved_view.value:
            self._saved_view.save(view)

    def tell_of_overridden_modes(self) -> None:
        """Show each note about a CLI's permission mode, unless an earlier attach has shown it."""
        for note in self.room.overridden_modes():
            if note not in self.view.told:
                self.view.told.append(note)
                self.toast(Notice(note))
        self.remember()

    def hint(self, id: str, text: str) -> Line:
        return hint(self.keys.label(id), text, id)

    def say(self, notice: Notice) -> None:
        """Show a notice for a while, and keep it for later reading."""
        self.notices.append((time.time(), notice))
        self.toast(notice)

    def copy(self, text: str) -> None:
        if text:
            self.app.client.copy(text)
            self.toast(Notice(f"Copied {count(len(text), 'character')}."))

    async def do(self, action: Action[T]) -> T:
        """Run an operator action to its end, even if the person detaches meanwhile."""
        outcome = await asyncio.shield(self._start(self.operator.do(action), tell=False))
        if isinstance(outcome, RoomError):
            raise outcome
        return outcome

    async def submit(self, action: Action[Any], room: str | None) -> None:
        """Run a dialog's action. If a linked room is slow to do so, let the keyboard go on."""
        if room is None:
            await self.do(action)
            return
        work = self._start(self.operator.do(action), tell=True)
        await self._say_if_slow(work, room)
        if work.done() and isinstance(refusal := work.result(), RoomError):
            raise refusal

    def ask_for(self, action: Action[Any], room: str | None = None) -> None:
        """Start an operator action, and say so if it is refused or its linked room is slow."""
        work = self._start(self.operator.do(action), tell=True)
        if room:
            self.attempt(self._say_if_slow(work, room))

    async def _say_if_slow(self, work: asyncio.Task[Any], room: str) -> None:
        await asyncio.wait([work], timeout=LINK_PATIENCE)
        if not work.done():
            self.toast(Notice(f"Sent to {room}, which has not answered yet."))

    def attempt(self, work: Coroutine[Any, Any, object]) -> None:
        """Start work that carries out operator actions, and say so if one is refused."""
        self._start(work, tell=True)

    def _start(self, action: Coroutine[Any, Any, T], *, tell: bool) -> asyncio.Task[T | RoomError]:
        async def run() -> T | RoomError:
            try:
                return await action
            except RoomError as error:
                if tell:
                    self.say(Notice(str(error), "error"))
                return error

        # Whatever the action starts inherits its context, and ours would keep this app alive.
        return contextvars.Context().run(self._tasks.start, run())


class Loader:
    """Runs a query in the background: one at a time, and once more if asked meanwhile."""

    def __init__(self, ui: ScreenContext, load: Callable[[], Awaitable[None]]) -> None:
        self._ui = ui
        self._load = load
        self._running = self._wanted = False

    def request(self) -> None:
        self._wanted = True
        if not self._running:
            self._running = True
            self._ui.app.run_worker(self._run, description="load")  # type: ignore[arg-type]

    async def _run(self) -> None:
        try:
            while self._wanted:
                self._wanted = False
                await self._load()
        except RoomError as error:
            self._ui.say(Notice(str(error), "error"))
        finally:
            self._running = False
