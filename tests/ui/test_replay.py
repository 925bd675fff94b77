import asyncio
import json
import os
import random
import time

import pyghostty

from control_room.room.history.recordings import KEPT_FOR, prune
from control_room.terminal import recorder
from control_room.terminal.pane import Pane
from control_room.terminal.recording import HEADER, Recording
from tests.support.site import bot
from tests.ui.test_fidelity import CAPTURES


def test_any_moment_shows_what_the_pane_showed(tmp_path, monkeypatch):
    """Real output, cut into many segments, with a resize and a flood among it."""
    monkeypatch.setattr(recorder, "EVERY", 0)
    monkeypatch.setattr(recorder, "SEGMENT_BYTES", 6000)
    events = [json.loads(line) for path in CAPTURES for line in path.read_text().splitlines()[1:]]
    pieces = [[data.encode()] for _, kind, data in events if kind == "o"]
    pieces.insert(200, [b"flood %d\r\n" % n * 3000 for n in range(30)])

    async def record():
        pane, seen = Pane(), []
        taping = recorder.Recorder(pane, tmp_path, recorder.append)
        for number, burst in enumerate(pieces):
            if number == 300:
                pane.resize(100, 30)
            for data in burst:
                pane.emulator.feed(data)
            await asyncio.sleep(0.001)
            seen.append((time.time(), pane.text()))
        taping.close()
        return seen

    seen = asyncio.run(record())
    assert len(list(tmp_path.iterdir())) > 10
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 600_000
    tape, pane = Recording(tmp_path), Pane(scrollback=0)
    for moment, text in random.Random(1).sample(seen, 200) + seen[195:205]:
        tape.show(pane.emulator, moment)
        assert pane.text().rstrip() == text.rstrip()


def test_the_oldest_segments_go_first(tmp_path):
    (tmp_path / "A").mkdir()
    for number in range(5):
        (tmp_path / "A" / f"{number}.rec").write_bytes(HEADER.ljust(100))
    prune(tmp_path, time.time(), most=350)
    os.utime(tmp_path / "A" / "2.rec", (0, time.time() - KEPT_FOR - 1))
    prune(tmp_path, time.time())
    assert sorted(path.stem for path in tmp_path.glob("*/*")) == ["3", "4"]


def test_the_timeline_of_a_running_and_of_a_stopped_room(site):
    secret = {"command": "stty -echo; echo Password:; read word; echo accepted; exec sleep 600"}
    site.write({"Login": secret, "Bot": bot("--osc")}, record=True)
    screen = site.open()
    screen.until("Password:")
    screen.send("hunter2\r")
    screen.until("accepted")
    site.call("send", to="Bot", text="!do clear; echo early$((1+1))")
    screen.until("early2")
    screen.until("Bot finished")
    later = site.call("send", to="Bot", text="!do clear; echo late$((2+2))")["id"]
    screen.until("late4")
    screen.command("cv")
    screen.until("Replay")
    screen.until("early2")
    screen.send("q")
    screen.until("Inbox")
    site.run("down")

    files = list(site.rooms.glob("*/recordings/*/*"))
    assert {path.stat().st_mode & 0o777 for path in files} == {0o600}
    assert not any(b"hunter2" in path.read_bytes() for path in files)
    replay = site.open("replay", "--at", later)
    replay.until("early2")
    assert "late4" not in replay.text()
    replay.send(" ")
    replay.until("late4")
    replay.mouse(0, 0, 48)
    replay.gone("accepted")
    replay.send("q")
    assert replay.exit_status() == 0
    assert replay.restored

    header, *events = map(json.loads, site.run("replay", "--export", "bot").stdout.splitlines())
    player = pyghostty.Terminal(header["width"], header["height"])
    player.feed("".join(data for _, kind, data in events if kind == "o").encode())
    assert "late4" in player.text()


def test_nothing_is_recorded_unasked(site):
    site.up({"Bot": bot()})
    site.run("down")
    assert not list(site.rooms.glob("*/recordings"))
    assert "record: true" in site.run("replay", "--export", "Bot", status=1).stderr
