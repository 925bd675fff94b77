"""Serves the page's files to anybody, and its other routes to a signed-in browser."""

from __future__ import annotations

import asyncio
import functools
import hashlib
import time
from collections.abc import Awaitable, Callable
from importlib import resources

import msgspec
from aiohttp import web

from control_room.actions.action import Operator
from control_room.actions.subjects.access import SignOut
from control_room.actions.subjects.requests import OfferRules
from control_room.actions.subjects.review import ReadReview
from control_room.actions.subjects.summary import ViewSummary
from control_room.actions.subjects.tasks import ShowBoard, ShowTask
from control_room.actions.subjects.worktrees import Diff, PreviewMerge
from control_room.actions.table import BY_NAME
from control_room.base.paths import RoomPaths
from control_room.model.access import Browser
from control_room.room.access.browsers import SIGN_IN_SECONDS, Browsers, Secrets
from control_room.room.operator.dispatcher import Dispatcher
from control_room.room.operator.summary import start_of
from control_room.server.web import actions, cards, changes, views
from control_room.server.web.decided import Decided
from control_room.server.web.devices import device
from control_room.server.web.feeds import Feed, PaneFeed, RoomFeed
from control_room.server.web.summary import summary_json
from control_room.transports import HttpCall, HttpError, Route

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HISTORY = 200


class _Link(msgspec.Struct):
    code: str


class _PressBody(msgspec.Struct):
    action: actions.Press


class Page:
    def __init__(self, paths: RoomPaths, browsers: Browsers, dispatcher: Dispatcher) -> None:
        self._browsers = browsers
        self._dispatcher = dispatcher
        self._state = dispatcher.state
        self._feeds: dict[Feed, str] = {}
        # Rooms on one host share their cookies, so each has a name of its own.
        self._cookie = "room-" + hashlib.sha256(bytes(paths.state)).hexdigest()[:12]
        browsers.on_revoked = self.hang_up
        self._decided = Decided()
        self._unsubscribe = self._state.subscribe(self._decided.follow)

    def close(self) -> None:
        """End every feed, and stop following the room."""
        self._unsubscribe()
        self.hang_up()

    def routes(self) -> list[Route]:
        private = [
            ("GET", "room", self._follow_room),
            ("GET", "pane", self._follow_pane),
            ("GET", "messages", self._messages),
            ("GET", "threads", self._threads),
            ("GET", "turns", self._turns),
            ("GET", "tasks", self._tasks),
            ("GET", "task", self._task),
            ("GET", "summary", self._summary),
            ("GET", "changes", self._changes),
            ("GET", "merge", self._merge_preview),
            ("GET", "offers", self._offers),
            ("POST", "do", self._do),
            ("POST", "sign-out", self._sign_out),
        ]
        return [
            Route("GET", "/", self._file, None),
            Route("GET", "/static/{name}", self._file, None),
            Route("POST", "/web/sign-in", self._sign_in, None),
            *(
                Route(
                    method, f"/web/{name}", functools.partial(self._require_sign_in, handler), None
                )
                for method, name, handler in private
            ),
        ]

    def hang_up(self, browser: str | None = None) -> None:
        for feed, owner in self._feeds.items():
            if browser in (None, owner):
                feed.end()

    async def _file(self, call: HttpCall) -> object:
        name = call.params.get("name", "index.html")
        if (body := (await asyncio.to_thread(_files)).get(name)) is None:
            return None
        kind = _TYPES[name.rpartition(".")[2]]
        return web.Response(body=body, content_type=kind, charset="utf-8", headers=_HEADERS)

    # Signing in and out

    async def _sign_in(self, call: HttpCall) -> object:
        code, headers = (await call.body(_Link)).code, call.request.headers
        pair = await self._browsers.sign_in(code, device(headers.get("User-Agent", "")))
        if pair is None:
            raise HttpError(401, "bad_link", "This link has been used, or has expired.")
        response = web.json_response({"key": pair.key}, headers=_HEADERS)
        response.set_cookie(
            self._cookie,
            pair.cookie,
            max_age=SIGN_IN_SECONDS,
            path="/web/",
            httponly=True,
            samesite="Strict",
            secure=headers.get("Origin", "").startswith("https:"),
        )
        return response

    async def _require_sign_in(
        self, handler: Callable[[HttpCall, Browser], Awaitable[object]], call: HttpCall
    ) -> object:
        request = call.request
        pair = Secrets(request.cookies.get(self._cookie, ""), request.headers.get("Page-Key", ""))
        await request.read()  # First, so that a slow body cannot outlast a revocation.
        if (browser := self._browsers.check(pair)) is None:
            raise HttpError(401, "signed_out", "This browser is not signed in.")
        return await handler(call, browser)

    async def _sign_out(self, call: HttpCall, browser: Browser) -> object:
        await asyncio.shield(self._operator(browser).do(SignOut(browser.id)))
        response = web.json_response({"ok": True}, headers=_HEADERS)
        response.del_cookie(self._cookie, path="/web/")
        return response

    def _operator(self, browser: Browser) -> Operator:
        return self._dispatcher.operator(f"web: {browser.device} {browser.id}")

    # Following

    async def _follow_room(self, call: HttpCall, browser: Browser) -> object:
        feed = RoomFeed(self._state, self._decided)
        return await self._serve(feed, call, browser, self._state.subscribe(feed.follow))

    async def _follow_pane(self, call: HttpCall, browser: Browser) -> object:
        pane = self._state.agent(call.request.query.get("agent", "")).pane
        feed = PaneFeed(pane)
        wake = feed.wakeup.wake
        pane.watchers.add(wake)
        return await self._serve(feed, call, browser, lambda: pane.watchers.discard(wake))

    async def _serve(
        self, feed: Feed, call: HttpCall, browser: Browser, unsubscribe: Callable[[], None]
    ) -> object:
        self._feeds[feed] = browser.id
        try:
            return await feed.serve(call.request, _HEADERS)
        finally:
            unsubscribe()
            del self._feeds[feed]

    # Reading and acting

    async def _messages(self, call: HttpCall, browser: Browser) -> object:
        query = call.request.query
        found = await self._state.history.messages(
            _HISTORY, channel=query.get("channel"), thread=query.get("thread")
        )
        return await asyncio.to_thread(views.posts, found)

    async def _threads(self, call: HttpCall, browser: Browser) -> object:
        return await self._state.history.conversations()

    async def _turns(self, call: HttpCall, browser: Browser) -> object:
        found = await self._state.history.turns(call.request.query.get("agent", ""), 30)
        return [views.turn(turn) for turn in found]

    async def _tasks(self, call: HttpCall, browser: Browser) -> object:
        return views.board(await self._operator(browser).do(ShowBoard()))

    async def _task(self, call: HttpCall, browser: Browser) -> object:
        return await self._operator(browser).do(ShowTask(call.request.query.get("id", "")))

    async def _summary(self, call: HttpCall, browser: Browser) -> object:
        period = call.request.query.get("period")
        # A start that moves by whole minutes lets git's last answer serve in between.
        since = start_of(period, time.time() // 60 * 60) if period else None
        return summary_json(await self._operator(browser).do(ViewSummary(since)))

    async def _changes(self, call: HttpCall, browser: Browser) -> object:
        agent, operator = call.request.query.get("agent", ""), self._operator(browser)
        files, notes = await operator.do(Diff(agent)), await operator.do(ReadReview(agent))
        trees = self._state.worktrees() + self._state.linked_branches()
        branch = next((tree.branch for tree in trees if tree.agent == agent), None)
        return await asyncio.to_thread(changes.review, files, notes, branch)

    async def _merge_preview(self, call: HttpCall, browser: Browser) -> object:
        preview = PreviewMerge(call.request.query.get("agent", ""))
        return changes.merge_preview(await self._operator(browser).do(preview))

    async def _offers(self, call: HttpCall, browser: Browser) -> object:
        offers = await self._operator(browser).do(OfferRules(call.request.query.get("id", "")))
        return ["\n".join(map(cards.spelled, rules)) for rules in offers]

    async def _do(self, call: HttpCall, browser: Browser) -> object:
        press = (await call.body(_PressBody)).action
        action = await actions.to_action(press, self._state)
        # A phone that loses its signal must not leave an action half done.
        result = await asyncio.shield(self._operator(browser).do(action))
        report = result if isinstance(result, str) else action.report(result, _button_label)
        return {"ok": True, "report": report}


def _button_label(name: str) -> str:
    row = BY_NAME[name]
    return row.web.split()[0] if row.web else f"`control-room {row.cli}`"


@functools.cache
def _files() -> dict[str, bytes]:
    """Return the page's files. They are read once, so an upgrade puts no new page on old code."""
    found = (resources.files(__package__) / "static").iterdir()
    return {f.name: f.read_bytes() for f in found if f.name.rpartition(".")[2] in _TYPES}
