from playwright.sync_api import expect

from tests.server.web.browser import go, visit
from tests.support.site import bot


def test_the_summary_follows_the_room_and_shows_text_as_text(browser, site):
    site.up({"Dev": bot("--osc")}, http={})
    page = visit(browser, site)
    go(page, "Summary")
    view = page.locator("#view")
    expect(view).to_contain_text("Nothing needs you.")
    site.call("addtask", title="<i>Cart</i>", body="!dialog", owner="Dev")
    expect(view).to_contain_text("Needs you: 1", timeout=30_000)
    view.get_by_role("link", name="Last hour").click()
    expect(view).to_contain_text("1h 0m ago")
    expect(view).to_contain_text("#1 <i>Cart</i>")
