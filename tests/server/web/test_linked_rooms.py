"""A linked room's items on the page."""

from playwright.sync_api import expect

from tests.server.web.browser import button, tap, visit
from tests.support.asking import ask
from tests.support.linking import beside, cut, cuttable, worktree_of
from tests.support.repository import commit, git, repository
from tests.support.site import bot


def test_far_cards_go_stale_and_say_what_was_decided_meanwhile(browser, site):
    api = beside(site, "api")
    api.up({"Dev": bot("--osc"), "Gem": bot("--osc")})
    site.up({"Lead": bot()}, http={}, rooms={"api": cuttable(site, api)})
    ask(api, "Bash", {"command": "make <b>all</b>"}, "Dev")
    ask(api, "Bash", {"command": "rm -r build"}, "Gem", answer="other")
    page = visit(browser, site)
    dev, gem = (page.get_by_role("article", name=f"{who}@api wants") for who in ("Dev", "Gem"))
    expect(dev).to_contain_text("make <b>all</b>")
    expect(gem).to_be_visible()
    expect(page.locator("#strip")).to_contain_text("Dev@api")
    with cut(site, "api"):
        expect(dev).to_contain_text("takes no answer")
        expect(button(dev, "Approve")).to_have_count(0)
        api.call("deny", id=next(r["id"] for r in api.call("pending") if r["agent"] == "Gem"))
    expect(page.locator("#decided")).to_contain_text("Denied room api: cli")
    tap(dev, "Approve")
    expect(page.locator("#decided")).to_contain_text("Approved room shop: web")


def test_a_linked_agents_work_is_read_and_merged_here(browser, site):
    api = beside(site, "api")
    repository(site)
    git(site, api.project, "clone", "-q", str(site.project), ".")
    api.up({"Dev": bot("--osc", worktree=True)})
    site.up({"Lead": bot()}, http={}, rooms={"api": {"dir": "../api"}})
    site.until(lambda: site.call("worktrees"))
    commit(site, worktree_of(api), "cart.py", "a cart\n")
    api.call("send", to="Dev", text="Finish")
    page = visit(browser, site)
    page.get_by_role("link", name="See its changes").tap()
    expect(page.locator(".diff")).to_contain_text("+a cart")
    expect(page.locator("#strip").get_by_role("link", name="Dev@api")).to_be_visible()
    tap(page, "Merge…")
    tap(page.get_by_role("dialog", name="Merge Dev@api into main?"), "Merge")
    expect(page.get_by_text("Nothing has changed.")).to_be_visible()
    assert (site.project / "cart.py").exists()
