"""The inbox of a running room, by command, on the screen and on the page."""

from playwright.sync_api import expect

from tests.server.web.browser import visit
from tests.support.asking import ask
from tests.support.repository import repository
from tests.support.site import bot


def test_every_kind_is_counted_answered_and_outlasts_a_crash(browser, site):
    def kinds():
        return [(item["kind"], item["agent"]) for item in site.call("inbox")]

    repository(site)
    team = {"Lead": bot("--osc"), "Dev": bot("--osc", worktree=True), "Gem": bot("--osc")}
    site.up(team, http={}, relay={"review": ["Gem -> Dev"]})
    site.wait_state("Dev", "idle")
    (site.outbox("Lead") / "a").write_text("TO: operator\n\nThe plan is made. Accept hex input?")
    (site.outbox("Lead") / "b").write_text("TO: Gem\n\nBetween us.")
    (site.outbox("Gem") / "a").write_text("TO: Dev\n\nDelete the old cart.")
    site.call("send", to="Dev", text="!do echo x > cart && git add . && git commit -qm Cart")
    task = site.json("task", "add", "Pay", "--for", "Gem")["id"]
    site.until(lambda: site.json("task", "list")[0]["status"] == "doing")
    site.run("task", "block", task, "No API key")
    waiting = [("message", "Lead"), ("blocked", "Gem"), ("held", "Gem"), ("review", "Dev")]
    site.until(lambda: kinds() == waiting)
    site.kill_room()
    site.run("up", "-d")
    site.until(lambda: kinds() == waiting)
    site.until(lambda: site.agent("Lead")["activity"] == "asking")

    screen, page = site.open(), visit(browser, site)
    for text in ("4 need you", "Lead asks you", "Gem is blocked on #1 Pay"):
        screen.until(text)
    expect(page.locator("#count")).to_have_text("4")
    screen.command("j")
    screen.until("R reply")
    screen.idle(0.5)
    screen.send("R")
    screen.until("Reply to Lead")
    screen.send("Yes, hex too.\r")
    site.until(lambda: "Yes, hex too." in str(site.heard("Lead")))
    screen.until("3 need you")

    site.run("inbox", "reply", f"task-{task}", "Use the test key.")
    site.until(lambda: "Use the test key." in str(site.heard("Gem")))
    assert site.json("task", "list")[0]["status"] != "blocked"
    card = page.get_by_role("article", name="Dev has work ready to review")
    card.get_by_role("button", name="Dismiss").click()
    site.until(lambda: ("review", "Dev") not in kinds())

    ask(site, "Bash", {"command": "make"}, "Lead")
    request = site.wait_request()
    assert site.json("inbox")[0]["id"] == request["id"]
    assert "needs a decision" in site.run("inbox", "dismiss", request["id"], status=1).stderr
    assert "has no item" in site.run("inbox", "reply", "nope", "Hi", status=1).stderr
