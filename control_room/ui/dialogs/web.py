"""Shows a sign-in link for the web page with its QR code, and signs browsers out."""

from __future__ import annotations

import asyncio

from control_room.actions.subjects.access import CreateSignInLink, ListBrowsers, SignOut
from control_room.base import qr
from control_room.base.text import count
from control_room.model.events import Notice
from control_room.room.access.browsers import LINK_SECONDS
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.dialog import Confirm, Dialog
from control_room.ui.lines import Box, Line, Span, paragraphs

_LOCAL = "For this machine only. For a phone, see `control-room web --help`."


class WebLink(Dialog):
    """Shows a sign-in link, and its QR code if that fits."""

    WIDTH = 100
    MARGIN = 0  # The usual code then just fits 24 rows.

    def __init__(self, ui: ScreenContext, link: str, code: list[str]) -> None:
        super().__init__(ui)
        self._link, self._code = link, code

    def box(self, width: int, height: int) -> Box:
        terms = f"It works once, within {LINK_SECONDS // 60} minutes. Whoever opens it acts as you."
        rows = paragraphs(self._link, width, "bold") + paragraphs(terms, width, "muted")
        margin = (width - len(self._code[0])) // 2
        code: list[Line] = [[Span(" " * margin), Span(row, "qr")] for row in self._code]
        if margin < 0 or len(code) + len(rows) > height:
            lack = count(len(code) + len(rows) - height, "more row")
            advice = f"The QR code needs {'a wider window' if margin < 0 else lack}."
            code = paragraphs(f"{advice} `control-room web` prints one too.", width, "warning")
        foot = [Span(_LOCAL, "warning")] if qr.is_local(self._link) else []
        return Box([Span("Web page")], code + rows, self.ui.hint("dialog.cancel", "close"), foot)


async def show_link(ui: ScreenContext) -> None:
    link = (await ui.do(CreateSignInLink())).url
    await WebLink(ui, link, await asyncio.to_thread(qr.rows, link)).open()


async def offer_sign_out(ui: ScreenContext) -> None:
    async def sign_out() -> None:
        ui.say(Notice(f"Signed out {count(len(await ui.operator.do(SignOut(None))), 'browser')}."))

    devices = ", ".join(browser.device for browser in await ui.do(ListBrowsers()))
    text = f"Signed in: {devices or 'nobody'}. Unused links stop working too."
    title = "Sign every browser out?"
    await Confirm(ui, title, text, "sign out", lambda: ui.attempt(sign_out())).open()
