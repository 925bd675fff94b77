"""The summary tells a person who returns what happened, and takes no key that was not for it."""

import asyncio
import time
from types import SimpleNamespace
from unittest import mock

import pytest

from control_room.base.errors import UsageError
from control_room.base.lifetime import Lifetime
from control_room.config.keys import Keymap, problems
from control_room.git.activity import work_since
from control_room.model.events import AgentChanged
from control_room.model.summary import Work
from control_room.room.history import absence as absences
from control_room.room.operator.summary import start_of
from control_room.room.summary.waiting import seconds_by_agent
from control_room.ui import catch_up
from tests.support.mock_telegram import MockTelegram
from tests.support.parts import parts
from tests.support.repository import commit, git, repository
from tests.support.site import bot
from tests.transports.support import wait_for

ESCAPE = "\x1b[27u"


def test_a_period_is_read_as_people_write_it_or_refused():
    for text, seconds in {"1h": 3600, " 1H 30m": 5400, "1.5 hours": 5400, "2d": 172_800}.items():
        assert start_of(text, 1e9) == 1e9 - seconds
    assert start_of("99999w", 1e9) == 0
    assert time.localtime(start_of("today", 1e9))[2:6] == (time.localtime(1e9)[2], 0, 0, 0)
    for text in ("", "5", "-1h", "1 month", "500ms"):
        with pytest.raises(UsageError, match="Write it like"):
            start_of(text, 1e9)


def test_waits_that_overlap_count_once_and_only_within_the_period():
    waits = [("A", 5, 20), ("A", 12, 15), ("A", 18, 25), ("A", 40, 41), ("B", 0, 9)]
    assert seconds_by_agent(waits, 10) == {"A": 16}


def test_a_file_that_gave_the_summarys_key_to_something_else_keeps_it():
    assert problems({"zoom": "S"}) == {}
    assert Keymap({"zoom": "S"}).action("prefix", "S") == "zoom"


def test_a_checkout_is_credited_with_its_own_commits_only(site):
    repository(site)
    mine, start = site.top / "mine", time.time() - 60
    git(site, site.project, "worktree", "add", "-b", "mine", str(mine))
    commit(site, mine, "cart.py", "a\nb\n")
    commit(site, site.project, "theirs.py", "x\n" * 50)
    git(site, mine, "rebase", "main")
    git(site, mine, "commit", "--amend", "-m", "Reworded")
    git(site, site.project, "merge", "mine")
    (mine / "app.py").write_text("one\n")
    assert work_since(mine, start) == Work(commits=1, added=2, removed=2, uncommitted=1)
    assert work_since(mine, 0).commits == 1
    assert work_since(mine, time.time() + 60) == Work(removed=2, uncommitted=1)
    assert work_since(site.home, start) is None


@pytest.mark.anyio
async def test_an_absence_is_a_detach_or_a_long_look_elsewhere_and_outlasts_the_room(tmp_path):
    async with parts(tmp_path) as room:
        absence = absences.Absence(room.store, room.events, Lifetime())

        def away(detached, news=True):
            absence.leave(detached=detached)
            if news:
                room.events.emit(AgentChanged("Bob", "exited", "status 1"))

        absence.arrive()
        for detached, news, opens in ((1, 1, True), (1, 0, False), (0, 1, False)):
            away(detached, news)
            assert absence.arrive() is opens
        away(detached=True)
        restarted = absences.Absence(room.store, room.events, Lifetime())
        await restarted.open()
        with mock.patch.object(absences, "LONG", 0):
            assert restarted.arrive()
        assert restarted.since == absence.since


@pytest.mark.anyio
@pytest.mark.parametrize("key", ["before", "at once", "later"])
async def test_the_page_gives_way_to_a_key_typed_before_it_can_have_been_seen(key):
    ui = mock.Mock(dialogs=[])
    workers = []
    ui.app.run_worker = lambda run, **_: workers.append(asyncio.create_task(run()))
    page = SimpleNamespace(close=ui.dialogs.clear)
    page.open = mock.AsyncMock(side_effect=lambda: ui.dialogs.append(page))
    with (
        mock.patch.object(catch_up.SummaryPage, "fetch", mock.AsyncMock(return_value=page)),
        mock.patch.object(catch_up, "SETTLE", 0 if key == "later" else 60),
    ):
        opener = catch_up.CatchUp(ui, lambda: True)
        opener.arrive()
        if key == "before":
            opener.note_key(is_escape=False)
        await asyncio.gather(*workers)
        opener.note_key(is_escape=False)
    assert ui.dialogs == ([page] if key == "later" else [])
    assert ui.say.called == (key != "later")


def test_someone_who_returns_learns_it_all_from_one_page(site):
    repository(site)
    telegram = site.cleanup.enter_context(MockTelegram())
    team = {"Lead": bot("--osc", channels=["phone"]), "Dev": bot("--osc", worktree=True)}
    site.up(team, channels={"phone": telegram.settings()})
    site.wait_state("Dev", "idle")
    screen = site.open()
    screen.until("Dev idle")
    screen.command("d")
    screen.exit_status()

    work = "!do seq 7 > cart.py; git add cart.py; git commit -m Cart; control-room task done 1"
    site.call("addtask", title="Cart", body=work, owner="Dev")
    site.call("addtask", title="Pay", body="!dialog", owner="Dev", after=["1"])
    site.call("send", to="Lead", text="!do control-room send operator 'Accept [b]hex?'")
    site.wait_state("Dev", "blocked")
    site.wait_message(to="operator", from_="Lead")

    screen = site.open(cols=80, rows=24)
    for text in ("Summary since", "Needs you", "“Accept [b]hex?”", "1 commit, +7 -0", "#2 Pay"):
        screen.until(text)
    screen.until("for you")
    screen.idle(0.5)
    screen.send("y\r")
    screen.until("What you typed went nowhere")
    screen.send(ESCAPE)
    screen.gone("Summary since")
    screen.command("S")
    screen.until("done    #1 Cart")
    screen.command("1")
    screen.gone("Summary since")
    assert (site.agent("Dev")["state"], len(site.heard("Lead"))) == ("blocked", 1)

    _, dev = site.json("summary", "--since", "1h")
    wanted = {"agent": "Dev", "state": "blocked", "task": "#2 Pay", "commits": 1, "check": None}
    assert dev.items() >= (wanted | {"tokens": None, "dollars": None}).items()
    site.until(lambda: site.json("summary")[1]["waited_seconds"] > dev["waited_seconds"])
    wait_for(site, "phone", "up")
    telegram.say("/summary 1h")
    assert "“Accept [b]hex?”" in telegram.wait("Summary since").text
