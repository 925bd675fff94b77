"""Ordinary use of the page on a phone: switching away, scrolling, and large text."""

from playwright.sync_api import expect

from tests.server.web.asking import Asker
from tests.server.web.browser import button, go, tap, visit, wait
from tests.support.site import bot

AT_END = "e => e.scrollTop > 0 && e.scrollHeight - e.scrollTop - e.clientHeight < 2"
CUT_OFF = """() => [...document.querySelectorAll("header > *, nav a, button, select, .bar > *")]
    .filter((e) => e.offsetWidth && !e.matches("h1, #strip, .chips, .unseen, select"))
    .filter((e) => e.scrollWidth > e.clientWidth + 1 || e.getBoundingClientRect().right > 390)
    .map((e) => e.outerHTML)"""


def write(site, sender, text):
    body = text.rpartition("\n")[2]
    (site.outbox(sender) / "m").write_text(text)
    site.wait_message(body=body)


def test_a_draft_keeps_its_recipient_and_the_list_follows(browser, site):
    site.up({"Ann": bot("--osc"), "Bob": bot("--osc")}, http={})
    page = visit(browser, site)
    to, text = page.get_by_label("To", exact=True), page.get_by_role("textbox")
    go(page, "Messages")
    to.select_option("Bob")
    text.fill("only for Bob")
    go(page, "Inbox")
    go(page, "Messages")
    tap(page, "Send")
    site.wait_message(body="only for Bob")
    assert [(m["to"], m["channel"]) for m in site.messages()] == [("Bob", None)]

    write(site, "Ann", "TO: operator\nTHREAD: plan\n\nfrom Ann")
    go(page, "Threads")
    page.get_by_role("link", name="plan").tap()
    expect(to).to_have_value("Ann")
    write(site, "Bob", "TO: operator\nTHREAD: plan\n\nfrom Bob")
    expect(page.get_by_role("log")).to_contain_text("from Bob")
    expect(to).to_have_value("Ann")
    text.fill("for Ann")
    go(page, "Inbox")
    page.go_back()
    expect(page.get_by_role("log")).to_contain_text("from Bob")
    expect(to).to_have_value("Ann")
    expect(text).to_have_value("for Ann")

    go(page, "Messages")
    site.call("send", to="Ann", text="line\n" * 60)
    scroller = page.locator("#view .scrolls")
    wait(page, AT_END, scroller.element_handle())
    text.fill("tall\n" * 8)
    site.call("send", to="Ann", text="the newest")
    expect(page.get_by_text("the newest")).to_be_in_viewport()
    scroller.evaluate("e => e.scrollTop = 100")
    site.call("send", to="Ann", text="while reading")
    expect(page.get_by_role("log")).to_contain_text("while reading")
    assert scroller.evaluate("e => e.scrollTop") == 100


def test_the_next_card_shows_from_its_top_and_decisions_stay_listed(browser, site):
    asker = Asker(site)
    site.up({"Bot": asker.settings}, http={})
    for count, name in enumerate(["a.txt", "b.txt", "c.txt", "d.txt"], 1):
        asker.ask("Write", file_path=name, content="line\n" * 90)
        site.until(lambda count=count: len(site.call("pending")) == count)
    asker.ask("ExitPlanMode", plan="# Steps\n\n- **First** the <b>tests</b>\n- ![a](/a.png)")
    page = visit(browser, site)
    cards = page.locator(".card")
    expect(cards).to_have_count(5)

    tap(cards.nth(1), "Approve")
    expect(cards).to_have_count(4)
    expect(page.locator("#queue").get_by_text("c.txt")).to_be_in_viewport()
    place = cards.nth(1).bounding_box()["y"]
    site.call("deny", id=site.call("pending")[0]["id"])  # The card above goes, and nothing moves.
    expect(cards).to_have_count(3)
    assert abs(cards.first.bounding_box()["y"] - place) < 2

    expect(cards.last.get_by_role("heading", name="Steps", exact=True)).to_be_visible()
    expect(cards.last.locator("li")).to_have_text(["•First the <b>tests</b>", "•!a (/a.png)"])
    tap(cards.last, "Accept")
    expect(cards).to_have_count(2)
    expect(page.locator("#queue").get_by_text("d.txt")).to_be_in_viewport()

    page.reload()
    expect(page.locator("#decided .gist")).to_have_text(
        ["Bot proposes a plan: Steps", "Bot wants to write: a.txt", "Bot wants to write: b.txt"]
    )


def test_steering_for_one_member_pausing_wrapping_and_large_text(browser, site):
    team = {name: bot("--osc") for name in ("Ann", "Bob", "Cat", "Dorothea")}
    site.up(team, http={}, relay={"review": ["Ann -> Cat"]})
    page = visit(browser, site)
    write(site, "Ann", "TO: #general\n\nship it")
    site.until(lambda: len(site.messages(status="delivered")) == 2)
    held = page.locator(".card")
    expect(held).to_contain_text("Held for Cat")
    site.run("message", "edit", site.messages(to="Cat")[0]["id"], "test it")
    expect(held).to_contain_text("test it")
    tap(held, "Redirect")
    dialog = page.get_by_role("dialog")
    tap(dialog, "Redirect")
    expect(dialog.get_by_role("alert")).to_have_text("Choose who gets it.")
    dialog.get_by_role("combobox").select_option("Bob")
    tap(dialog, "Redirect")
    site.wait_message(to="Bob", body="test it")
    go(page, "Messages")
    post = page.locator(".post", has_text="ship it")
    expect(post).to_contain_text("Edited for Cattest itAs written for Bob, Dorotheaship it")
    expect(post).to_contain_text("✗ dropped for Cat")
    expect(post).to_contain_text("✓ delivered for Bob")

    # The second tap comes in the instant that the button turns into Resume.
    page.locator("#pause").evaluate(
        """(pause) => new MutationObserver((_, watch) => {
            watch.disconnect();
            pause.click();
        }).observe(pause, { childList: true })"""
    )
    button(page, "Pause messages").tap()
    expect(page.locator("#toast")).to_contain_text("just moved")
    expect(button(page, "Resume messages")).to_be_enabled()

    for size in ("100%", "115%", "150%", "200%"):
        page.evaluate("size => document.documentElement.style.fontSize = size", size)
        assert page.evaluate(CUT_OFF) == []
    tap(page, "Resume messages")
    site.call("send", to="Ann", text="!do echo $(seq 100 128)")
    page.get_by_role("link", name="Ann finished").tap()
    screen = page.get_by_role("region", name="Ann's screen")
    expect(screen).to_contain_text("127 128")
    assert page.evaluate(CUT_OFF) == []
    for mode in ("Wrap", "Fit"):
        tap(page, mode)
        assert screen.evaluate("e => e.scrollWidth <= e.clientWidth")
        assert screen.evaluate("e => parseFloat(getComputedStyle(e.firstChild).fontSize)") >= 20
