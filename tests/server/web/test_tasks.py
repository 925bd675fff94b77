"""The task board on every surface of one room. This sits here for the browser that it needs."""

from playwright.sync_api import expect

from tests.server.web.browser import go, tap, visit
from tests.support.mock_telegram import MockTelegram
from tests.support.site import bot
from tests.transports.support import wait_for


def test_the_board_on_every_surface_and_after_a_crash(browser, site):
    telegram = site.cleanup.enter_context(MockTelegram())
    team = {name: bot("--osc", channels=["phone"]) for name in ("Ann", "Bob")}
    site.up(team, http={}, channels={"phone": telegram.settings()})
    wait_for(site, "phone", "up")
    page, screen = visit(browser, site), site.open(cols=140, rows=36)

    def task(id):
        return site.call("showtask", id=id)

    # By command, and from a pane
    work = (
        "!do until [ -e go ]; do sleep 0.05; done; control-room task done 1 --result 'in cart.py'"
    )
    assert site.json("task", "add", "Cart <b>[red]", "--for", "ann", "--body", work)["id"] == "1"
    screen.until("Ann · generic ─ #1 Cart <b>")
    assert "No task is ready" in site.run("task", "claim", status=1).stderr

    # On the screen
    screen.command("b")
    screen.until("doing")
    screen.send("a")
    screen.until("Add a task")
    screen.send("Checkout\rBob\r9\r\r")
    screen.until("There is no task '9'")
    screen.send("\x1b[Z\x7f1\r\r")
    screen.until("waiting · after ●#1")

    # On the web page
    go(page, "Tasks")
    expect(page.get_by_role("article", name="#1 Cart <b>[red]")).to_contain_text("doing")
    tap(page, "Add a task")
    page.get_by_label("Title").fill("Receipt")
    page.get_by_label("After these tasks").fill("2")
    tap(page, "Add")
    receipt = page.get_by_role("article", name="#3 Receipt")
    expect(receipt).to_contain_text("#2 waiting")
    tap(receipt, "Assign")
    page.get_by_role("combobox").select_option("Ann")
    tap(page.get_by_role("dialog"), "Assign")
    screen.until(lambda: task("3")["owner"] == "Ann")

    # On Telegram
    telegram.say("/tasks")
    telegram.wait("#3 Receipt: waiting, Ann, after #2")

    # Bob gets his task with Ann's result, leaves it open, is reminded once, and is reported.
    (site.project / "go").touch()
    screen.until(lambda: task("2")["problem"] == "idle")
    site.kill_room()
    site.run("up", "-d")
    (item,) = [item for item in site.call("inbox") if item["kind"] == "blocked"]
    assert (item["agent"], item["task"]) == ("Bob", "2")
    screen = site.open(cols=140, rows=36)
    screen.until("Bob is idle")
    screen.command("b")
    screen.send("d")
    screen.until("That blocks 1 task")
    screen.send("y")
    screen.until("It waits on #2")
    screen.send("\x1b[Ae")
    screen.until("Edit task #3")
    screen.send(" mail\r")
    screen.gone("Edit task #3")
    assert task("3")["title"] == "Receipt mail"
    site.until(lambda: len(site.heard("Bob")) == 3)
    brief, reminder, stop = site.heard("Bob")
    assert "> in cart.py" in brief and "still open" in reminder and "Stop working" in stop
    assert len(site.heard("Ann")) == 1
    listed = [(t["status"], t["after"], t["result"]) for t in site.json("task", "list")]
    assert listed == [
        ("done", [], "in cart.py"),
        ("dropped", ["1"], None),
        ("blocked", ["2"], None),
    ]
