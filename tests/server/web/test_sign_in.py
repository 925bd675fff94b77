"""Links, cookies and revocation."""

import asyncio
import re
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import segno
from playwright.sync_api import expect

from control_room.base import qr
from control_room.room.access.browsers import LINK_SECONDS, SIGN_IN_SECONDS, Browsers
from tests.server.web.browser import visit
from tests.support.site import bot


def status(url, data=None, **headers):
    try:
        with build_opener(ProxyHandler({})).open(Request(url, data, headers)) as answer:
            return answer.status
    except HTTPError as error:
        error.close()
        return error.code


def has_qr_code(screen, link):
    return all(row in screen.text() for row in qr.rows(link))


def test_a_link_works_once_for_the_operator_and_can_be_revoked(browser, site):
    team = {"Bot": bot("--osc")}
    site.up(team)
    assert "http: {}" in site.run("web", status=1).stderr
    site.write(team, http={"names": ["box.example"]})
    site.call("reload", env={}, digest=site.call("reload", env={})["digest"])

    site.call("send", to="Bot", text="!do control-room web; echo status $?")
    site.wait_screen("Bot", "status 1")
    assert "Only the operator" in site.screen("Bot") and "sign-in" not in site.screen("Bot")

    link = site.run("web").stdout.strip()
    origin, _, code = link.partition("/#sign-in/")
    page = visit(browser, site, link)
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
    assert page.url == f"{origin}/"
    late = visit(browser, site, link)
    expect(late.get_by_role("alert")).to_contain_text("has been used")
    policy = late.reload().headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy

    (cookie,) = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Strict")
    jar = {"Cookie": f"{cookie['name']}={cookie['value']}"}
    key = {"Page-Key": page.evaluate("localStorage['page-key']")}
    threads, pause = f"{origin}/web/threads", b'{"action": {"do": "pause", "on": true}}'
    assert [status(threads, **sent) for sent in (jar | key, jar, key)] == [200, 401, 401]
    assert status(f"{origin}/web/do", pause, Origin="http://localhost:1", **jar, **key) == 403
    assert status(f"{origin}/web/do", b'{"action": 1}', **jar, **key) == 400
    kept = b"".join(path.read_bytes() for path in site.rooms.glob("*/room.*"))
    assert not any(secret.encode() in kept for secret in (code, cookie["value"], *key.values()))

    (me,) = site.json("web", "list")
    site.run("web", "revoke", me["id"])
    expect(page.get_by_role("alert")).to_contain_text("not signed in")
    assert status(threads, **jar, **key) == 401

    # From the palette, with the address that was last given.
    assert "http.names" in site.run("web", "--url", "https://other.example", status=2).stderr
    assert site.call("web", origin="https://box.example/")["url"].startswith(
        "https://box.example/#"
    )
    screen = site.open()
    screen.until("detach")
    screen.command(":web link\r")
    screen.until("It works once")
    shown = re.compile(r"https://box.example/#sign-in/([\w-]+)")
    screen.until(lambda: (found := shown.search(screen.text())) and has_qr_code(screen, found[0]))
    code = shown.search(screen.text())[1]
    page.goto(f"{origin}/#sign-in/{code}")
    expect(page.get_by_text("Live", exact=True)).to_be_visible()

    unused = site.call("web", origin="")["url"]
    screen.send("\x1b")
    screen.gone("It works once")
    screen.command(":sign every\r")
    screen.until("Signed in: Chrome")
    screen.send("y")
    screen.until("Signed out 1 browser")
    expect(page.get_by_role("alert")).to_contain_text("not signed in")
    page.goto(unused)
    expect(page.get_by_role("alert")).to_contain_text("has been used")


def test_links_and_sign_ins_expire():
    def after(seconds):
        return mock.patch(
            "control_room.room.access.browsers.time", time=lambda: time.time() + seconds
        )

    async def story():
        store = mock.AsyncMock(**{"fact.side_effect": lambda key, default: default})
        browsers = Browsers(store, mock.Mock(), http_url=lambda: "")
        early, late = [(await browsers.link()).rpartition("/")[2] for _ in range(2)]
        with after(LINK_SECONDS - 60):
            pair = await browsers.sign_in(early, "Safari")
        with after(LINK_SECONDS + 1):
            assert await browsers.sign_in(late, "Safari") is None
            assert browsers.check(pair).device == "Safari"
        with after(LINK_SECONDS + SIGN_IN_SECONDS):
            assert browsers.check(pair) is None

    with ThreadPoolExecutor() as pool:  # Playwright's loop may be running in this thread.
        pool.submit(asyncio.run, story()).result()


def test_the_qr_code_in_text_has_every_module():
    link = "https://box.example/#sign-in/" + "x" * 24
    halves = ("▀█", "▄█")
    drawn = [[int(cell in half) for cell in row] for row in qr.rows(link) for half in halves]
    modules = [list(row) for row in segno.make_qr(link, error="l").matrix_iter(border=3)]
    assert drawn[: len(modules)] == modules
