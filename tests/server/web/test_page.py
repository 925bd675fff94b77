"""The page in Chromium, against a real room."""

import re

from playwright.sync_api import expect

from tests.server.web.asking import Asker
from tests.server.web.browser import DESKTOP, button, go, tap, visit
from tests.support.site import bot

MARKUP = "<img src=x onerror=alert(1)>"
QUESTIONS = [
    {"question": "Which store?", "options": [{"label": "SQLite\u200b"}, {"label": "Files"}]},
    {"question": "Which tests?", "options": [{"label": "Unit"}], "multiSelect": True},
]


def card(page, text):
    return page.locator(".card", has_text=text)


def form(page, text, opener):
    tap(card(page, text), opener)
    return page.get_by_role("dialog")


def finish(page, within, name):
    """Tap the last button, and wait until the cards below have moved up for good."""
    count = page.locator(".card").count()
    tap(within, name)
    expect(page.locator(".card")).to_have_count(count - 1)
    expect(page.locator("dialog")).to_have_count(0)


def test_a_phone_answers_every_kind_of_request(browser, site):
    asker = Asker(site)
    site.up({"Bot": asker.settings}, http={}, permissions={"deny": ["Bash(git push *)"]})
    (site.project / "cart.js").write_text("keep\nold\n")
    long = asker.ask("Bash", command=f"echo '{MARKUP}' \u202e{'x' * 3000}\r; rm -rf build")
    write = asker.ask("Write", file_path="cart.js", content="keep\nnew\n")
    plan = asker.ask("ExitPlanMode", plan="# Steps\nFirst the tests.")
    question = asker.ask("AskUserQuestion", questions=QUESTIONS)
    tests = asker.ask("Bash", command="npm test")
    site.until(lambda: len(site.call("pending")) == 5)

    page = visit(browser, site)  # Late, so all of these were there before it.
    expect(page).to_have_title("(5) shop · Control Room")
    shown = f"echo '{MARKUP}' ⟨U+202E⟩{'x' * 3000}⟨U+000D⟩; rm -rf build"
    expect(card(page, "rm -rf")).to_contain_text(shown)
    assert not page.locator("#queue img").count()
    expect(card(page, "rm -rf")).not_to_contain_text("Always")
    assert page.locator(".rows").first.evaluate("e => e.scrollWidth <= e.clientWidth")
    expect(card(page, "cart.js").locator("div.removed")).to_have_text("2 - old")
    expect(card(page, "cart.js").locator("div.added")).to_have_text("2 + new")

    dialog = form(page, "rm -rf", "Edit")
    expect(dialog.get_by_label("The command")).to_have_value(shown)
    dialog.get_by_label("The command").fill("git push origin")
    tap(dialog, "Approve this")
    expect(dialog.get_by_role("alert")).to_contain_text("git push *")
    dialog.get_by_label("The command").fill("echo ⟨U+000D⟩")
    finish(page, dialog, "Approve this")
    assert asker.answer(long)["input"] == {"command": "echo \r"}

    dialog = form(page, "cart.js", "Reason")
    dialog.get_by_role("textbox").fill("Keep the old one.")
    finish(page, dialog, "Deny")
    assert asker.answer(write)["message"] == "Keep the old one."

    finish(page, card(page, "First the tests."), "Accept")
    assert asker.answer(plan)["behavior"] == "allow"

    dialog = form(page, "Which store?", "Answer")
    dialog.get_by_label("SQLite⟨U+200B⟩").check()
    dialog.get_by_label("Unit").check()
    dialog.get_by_label("In your own words").last.fill("fuzz")
    finish(page, dialog, "Send answer")
    answers = {"Which store?": "SQLite\u200b", "Which tests?": "Unit, fuzz"}
    assert asker.answer(question)["input"]["answers"] == answers

    tap(form(page, "npm test", "Always"), "Approve")
    assert asker.answer(tests)["behavior"] == "allow"
    assert [(kept["rule"], kept["agent"]) for kept in site.call("rules")["kept"]] == [
        ("Bash(npm test *)", None)
    ]
    expect(page.get_by_text("Nothing needs you.")).to_be_visible()
    (me,) = site.call("browsers")
    assert {e["surface"] for e in site.call("audit")} == {f"web: {me['device']} {me['id']}"}


def test_a_press_never_lands_on_a_card_that_took_anothers_place(browser, site):
    asker = Asker(site)
    site.up({"Bot": asker.settings}, http={})
    page = visit(browser, site, device=DESKTOP)
    for number in range(4):
        asker.ask("Bash", command=f"make {number}")
    expect(page.locator(".card")).to_have_count(4)
    first, second, third, fourth = ids = [request["id"] for request in site.call("pending")]
    approve = {id: button(page.locator(f"[data-request={id}]"), "Approve") for id in ids}

    # The finger comes down in the instant that the second card moves up, and stays for long.
    expect(approve[second]).to_be_enabled()
    approve[first].hover()
    page.evaluate(
        """([gone, next]) => new MutationObserver((_, watch) => {
            if (document.querySelector(`[data-request=${gone}]`)) return;
            watch.disconnect();
            const button = document.querySelector(`[data-request=${next}] .go`);
            button.dispatchEvent(new PointerEvent("pointerdown", { bubbles: true }));
            button.click();
        }).observe(document.getElementById("queue"), { childList: true })""",
        [first, second],
    )
    site.call("deny", id=first)
    expect(page.locator("#toast")).to_contain_text("just moved")
    expect(approve[second]).to_be_enabled()
    approve[second].dispatch_event("click", {"detail": 1})

    # By keyboard, the focus does not pass to the next card.
    approve[third].focus()
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Waiting for you")).to_be_focused()
    page.keyboard.press("Enter")

    # A form stays with its own request.
    button(page.locator(f"[data-request={second}]"), "Edit").click()
    site.call("deny", id=second)
    expect(page.get_by_role("dialog")).to_contain_text("settled meanwhile")
    expect(button(page, "Approve this")).to_be_disabled()
    decided = {entry["id"]: entry["decision"] for entry in site.call("audit")}
    assert decided == {first: "deny", second: "deny", third: "allow"}
    assert [request["id"] for request in site.call("pending")] == [fourth]


def test_talking_steering_watching_and_coming_back(browser, site):
    asker = Asker(site)
    team = {"Ann": bot("--osc", channels=["dev"]), "Bot": asker.settings}
    site.up(team, http={})
    page = visit(browser, site)
    expect(page.get_by_role("link", name="Ann idle")).to_be_visible()

    go(page, "Messages")
    page.get_by_role("link", name="#dev").tap()
    expect(page.get_by_label("To", exact=True)).to_have_value("#dev")
    page.get_by_role("textbox").fill(f"hello {MARKUP}")
    tap(page, "Send")
    expect(page.get_by_role("log")).to_contain_text(f"hello {MARKUP}✓ delivered")
    assert f"hello {MARKUP}" in site.heard("Ann")[-1]

    tap(page, "Pause messages")
    expect(button(page, "Resume messages")).to_be_visible()
    (site.outbox("Bot") / "m").write_text("TO: Ann\nTHREAD: a/b c\n\nship it")
    go(page, "Inbox")
    dialog = form(page, "ship it", "Edit")
    dialog.get_by_role("textbox").fill(r"!do printf '\033[38;2;1;2;3m%s\033[m ' ink; stty size")
    tap(dialog, "Save")
    expect(page.locator("dialog")).to_have_count(0)
    tap(card(page, "stty size"), "Pass")
    site.wait_screen("Ann", "ink 40 120")
    tap(page, "Resume messages")

    page.get_by_role("link", name="Ann finished").tap()
    screen = page.get_by_role("region", name="Ann's screen")
    expect(screen.get_by_text("ink", exact=True)).to_have_css("color", "rgb(1, 2, 3)")
    tap(page, "Fit")
    assert screen.evaluate("e => e.scrollWidth <= e.clientWidth")
    site.call("send", to="Ann", text="!do echo still $(stty size)")
    expect(screen).to_contain_text("still 40 120")

    go(page, "Threads")
    page.get_by_role("link", name="a/b c").tap()
    expect(page.get_by_role("log")).to_contain_text("edited")
    page.get_by_label("To", exact=True).select_option("Ann")
    page.get_by_role("textbox").fill("thanks")
    page.keyboard.press("Control+Enter")
    assert site.wait_message(body="thanks")["thread"] == "a/b c"
    go(page, "Threads")
    page.get_by_role("link", name="Ann", exact=True).tap()
    expect(page.locator(".post", has_text="thanks")).to_be_visible()

    go(page, "Inbox")
    asker.ask("Bash", command="make before")
    expect(card(page, "make before")).to_be_visible()
    site.run("down")
    expect(page.get_by_role("alert")).to_contain_text("Offline")
    site.run("up", "-d")
    asker.ask("Bash", command="make after")
    expect(page.locator("[data-request]")).to_have_text([re.compile("make after")])
    expect(page.locator("#offline")).to_be_hidden()
