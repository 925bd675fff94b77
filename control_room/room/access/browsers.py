"""Keeps the browsers that are signed in to the web page, and makes the links that sign one in.

A browser proves itself with two secrets. One is a cookie, which no script can read. But a cookie
goes to every port of its host, and so to a dev server that an agent wrote. The other is kept in the
page's own storage, which no other port can read. Only a hash of the pair is stored.
"""

from __future__ import annotations

import hashlib
import secrets
import time
from collections.abc import Callable
from typing import NamedTuple

from control_room.base.errors import RoomError
from control_room.model import new_id
from control_room.model.access import Browser
from control_room.model.events import Events, Notice
from control_room.store.store import Store

LINK_SECONDS = 10 * 60
SIGN_IN_SECONDS = 30 * 24 * 3600


class Secrets(NamedTuple):
    cookie: str
    key: str


class Browsers:
    def __init__(self, store: Store, events: Events, http_url: Callable[[], str | None]) -> None:
        self._store = store
        self._events = events
        self._http_url = http_url
        self._links: dict[str, float] = {}
        self._known: dict[str, Browser] = {}
        self.on_revoked: Callable[[str], None] = lambda id: None

    async def open(self) -> None:
        self._known = await self._store.fact_as(dict[str, Browser], "browsers", {})

    async def link(self, origin: str | None = None) -> str:
        """Return a new sign-in link.

        An `origin` is kept for later links, and an empty one goes back to the room's own.
        """
        if (own := self._http_url()) is None:
            raise RoomError(
                "The web page needs the HTTP port, which is not open. Add `http: {}` to the "
                "room's file, and run `control-room reload`. A team from `control-room run` has "
                "no such file: stop it, and write one with `control-room init`."
            )
        if origin is None:
            origin = await self._store.fact("web_origin", "")
        else:
            await self._store.set_fact("web_origin", origin)
        code = secrets.token_urlsafe(18)
        self._links[_digest(code)] = time.time() + LINK_SECONDS
        # After the `#` it reaches no proxy's log, and a chat app's preview cannot use it up.
        return f"{origin or own}/#sign-in/{code}"

    async def sign_in(self, code: str, device: str) -> Secrets | None:
        if _digest(code) in self._links:
            await self._store.try_writing()  # A failing disk must not use the link up.
        now = time.time()
        if self._links.pop(_digest(code), 0) < now:
            return None
        pair = Secrets(secrets.token_urlsafe(32), secrets.token_urlsafe(32))
        browser = Browser(id=new_id(), device=device, created=now, expires=now + SIGN_IN_SECONDS)
        known = self._current()
        known[_digest(*pair)] = browser
        await self._store.set_fact("browsers", known)
        self._events.emit(Notice(f"{device} signed in to the web page, as {browser.id}."))
        return pair

    def check(self, pair: Secrets) -> Browser | None:
        return self._current().get(_digest(*pair))

    def signed_in(self) -> list[Browser]:
        return list(self._current().values())

    async def revoke(self, id: str | None) -> list[Browser]:
        """Sign out one browser, or with None every browser and every unused link."""
        known = self._current()
        gone = [known.pop(digest) for digest, b in list(known.items()) if id in (None, b.id)]
        if id is None:
            self._links.clear()
        elif not gone:
            raise RoomError("No such browser is signed in. `control-room web list` shows them.")
        for browser in gone:
            self.on_revoked(browser.id)
        await self._store.set_fact("browsers", known)
        return gone

    def _current(self) -> dict[str, Browser]:
        for digest in [d for d, browser in self._known.items() if browser.expires < time.time()]:
            self.on_revoked(self._known.pop(digest).id)
        return self._known


def _digest(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()
