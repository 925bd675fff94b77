"""A request that is too long for a card, on each surface that a room has of its own."""

from playwright.sync_api import expect

from tests.server.web.asking import Asker
from tests.server.web.browser import button, tap, visit


def test_a_huge_request_warns_on_its_cards_and_is_whole_in_pending_and_audit(browser, site):
    asker = Asker(site)
    site.up({"Bot": asker.settings}, http={})
    huge = asker.ask("Write", file_path="notes.txt", content="a line\n" * 200_000 + "the end")
    screen = site.open()
    screen.until("too long to show whole")
    assert "a line\\nthe end" in site.run("pending").stdout

    card = visit(browser, site).locator(".card")
    expect(card).to_contain_text("too long to show whole")
    expect(card).to_contain_text("more characters not shown")
    expect(button(card, "Edit")).to_have_count(0)
    tap(card, "Approve")
    assert asker.answer(huge)["input"] == huge
    assert "a line\\nthe end" in site.run("audit", "end").stdout
