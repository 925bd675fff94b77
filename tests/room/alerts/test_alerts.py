import asyncio
from types import SimpleNamespace
from unittest import mock

from control_room.base import system
from control_room.base.lifetime import Lifetime
from control_room.config.alerts import AlertSettings
from control_room.config.current import CurrentSettings
from control_room.model import AgentSummary
from control_room.model.events import Alert, Events, InboxChanged
from control_room.room.alerts import triggers
from control_room.room.inbox.derived import agent_items
from tests.support.asking import ask
from tests.support.site import bot


def test_a_storm_is_two_alerts_and_the_watched_pane_is_left_out(monkeypatch):
    monkeypatch.setattr(triggers, "QUIET", 0.01)
    team = [
        AgentSummary(name=f"P{n}", state="exited", detail="status 1", waits_in_pane=False)
        for n in range(20)
    ]
    items = {item.id: item for item in agent_items(team, [], 0)}
    events = Events()
    alerts_of_room = triggers.AlertTriggers(
        roster=None,
        inbox=items,
        relay=None,
        settings=CurrentSettings(SimpleNamespace(alerts=AlertSettings())),
        events=events,
        lifetime=Lifetime(),
        sender=mock.Mock(),
    )

    async def storm():
        alerts = asyncio.Queue()
        events.subscribe(lambda event: isinstance(event, Alert) and alerts.put_nowait(event))
        alerts_of_room.watched = "P1"
        events.emit(InboxChanged(1, ("exit-P0",)))
        first = await alerts.get()
        events.emit(InboxChanged(20, tuple(items)[1:]))
        del items["exit-P2"]
        return first.text, (await alerts.get()).text

    first, second = asyncio.run(storm())
    assert first == "P0 exited: status 1"
    assert second.startswith("P3 exited")
    assert second.endswith("; 14 more")


def test_when_detached_the_desktop_and_a_command_hear_and_the_return_says_what_happened(site):
    desktop = site.top / system.notification("", "")[0]
    desktop.write_text(f'#!/bin/sh\necho "$@" > {site.top}/desktop\n')
    desktop.chmod(0o755)
    site.env["PATH"] = f"{site.top}:{site.env['PATH']}"
    site.write({"Bot": bot("--osc")}, alerts={"command": 'echo "$ALERT_KINDS: $ALERT_TEXT" > told'})
    screen = site.open()
    screen.until("Bot idle")
    screen.command("d")
    screen.exit_status()
    ask(site, "$(touch ran)", {})
    told = site.project / "told"
    site.until(lambda: told.exists() and told.read_text())
    assert told.read_text() == "approval: Bot needs approval for $(touch ran)\n"
    assert "Bot needs approval" in (site.top / "desktop").read_text()
    assert not (site.project / "ran").exists()
    site.open().until("Needs you: ")


def test_the_terminal_is_told_and_other_rooms_are_counted(site):
    other = site.top / "blog"
    other.mkdir()
    here, site.project = site.project, other
    site.up({"Writer": bot("--osc")})
    site.project = here
    site.up({"Watched": bot("--osc"), "Bot": bot("--osc")})
    screen = site.open()
    screen.until("Bot idle")
    ask(site, "Bash", {"command": "make"})
    for sign in (b"\x1b]9;Control Room, shop: Bot needs approval for Bash", b"\x1b]2;(1) shop"):
        screen.until(lambda sign=sign: sign in screen.raw)
    site.project = other
    ask(site, "Bash", {"command": "publish"}, "Writer")
    screen.until("1 in other rooms")
    assert [request["room"] for request in site.json("pending", "--all")] == ["shop", "blog"]
    screen.command("N")
    screen.until("$ publish")
