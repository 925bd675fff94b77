"""One row of the table reaches every surface. This sits here for the browser that it needs."""

from playwright.sync_api import expect

from tests.server.web.browser import button, tap, visit
from tests.support.mock_telegram import MockTelegram
from tests.support.site import bot
from tests.transports.support import Api, wait_for


def test_interrupt_on_every_surface(browser, site):
    telegram = site.cleanup.enter_context(MockTelegram())
    team = {"Busy": bot("--osc", channels=["phone"])}
    site.up(team, http={}, channels={"phone": telegram.settings()})
    wait_for(site, "phone", "up")
    page, screen, api = visit(browser, site), site.open(), Api(site, "control")
    route, key = "/api/actions/interrupt", site.project / "key"

    def by_socket():
        assert site.call("interrupt") == ["Busy"]

    def by_command():
        said = site.run("interrupt").stdout
        assert said == "Interrupted: Busy. `control-room resume` ends the pause.\n"

    def by_route():
        assert api.ok("POST", route) == {"result": ["Busy"]}

    def by_key():
        screen.command("!")
        screen.until("Interrupted: Busy.")

    def by_button():
        tap(page, "Interrupt everyone")
        expect(page.locator("#toast")).to_have_text("Interrupted: Busy. Resume ends the pause.")

    def by_telegram():
        telegram.say("/interrupt")
        telegram.wait("Interrupted: Busy. /resume ends the pause.")

    for interrupt in (by_socket, by_command, by_route, by_key, by_button, by_telegram):
        site.call("send", to="Busy", text="!do head -c1 > key")
        site.until(key.exists)
        site.wait_state("Busy", "working")
        interrupt()
        assert site.until(key.read_bytes) == b"\x1b", interrupt.__name__
        assert site.call("status")["paused"] == ["*"]
        site.wait_state("Busy", "idle")
        key.unlink()
        api.ok("POST", "/api/actions/resume")

    older = Api(site, "read", "send", "write", "decide", "admin")
    assert older.call("POST", route)[0] == 403
    assert api.call("POST", "/api/actions/createtoken", {})[0] == 404
    assert api.call("POST", "/api/actions/pause", {"agnet": "Busy"})[0] == 400
    assert site.call("status")["paused"] == []

    telegram.say("/pause busy")
    telegram.wait("Paused: Busy.")
    screen.until("‖ Busy paused")
    expect(button(page, "Pause messages")).to_be_visible()
    tap(page, "Resume Busy")
    site.until(lambda: site.call("status")["paused"] == [])
