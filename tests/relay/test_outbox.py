"""Files in, prompts out: a running room with generic agents."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.relay.support import quick
from tests.support.site import COMMAND, LINUX, bot


def test_each_agent_is_told_who_it_is_and_how_to_write(room, site):
    room.up({"Alice": quick(channels=["dev"]), "Bob": quick(role="Tests things")})
    room.send("Alice", '!do env > env; cp "$CONTROL_ROOM_INSTRUCTIONS" manual; touch done')
    site.until((site.project / "done").exists)
    assert {
        "AGENT_RELAY_NAME=Alice",
        "RELAY_AGENT_NAME=Alice",
        f"AGENT_RELAY_OUTBOX={site.outbox('Alice')}",
        f"RELAY_SOCKET={room.socket}",
        "TERM=xterm-256color",
    } <= set((site.project / "env").read_text().splitlines())
    manual = (site.project / "manual").read_text()
    assert all(part in manual for part in ("Bob (Tests things)", "#dev", "TO: Bob", "AWAIT"))


def test_direct_channel_and_broadcast(room, site):
    team = {"Alice": quick(channels=["dev"]), "Bob": bot(channels=["dev"]), "Cy": bot("--plain")}
    room.up(team | {"Shell": {"command": "cat"}})
    room.write("Alice", "to: @bob\r\nTHREAD: auth\r\n\r\none\r\ntwo")
    room.write("Alice", json.dumps({"kind": "message", "to": "#DEV", "body": "for dev"}), "a.json")
    room.write("Shell", "TO: *\n\nfor\nall")
    sent = room.message(body="one\ntwo", status="delivered")
    assert f"Relay message from Alice [{sent['id']}] [thread:auth]: one\ntwo" in room.heard("Bob")
    room.hears("Bob", "[#dev] (reply to #dev, not sender): for dev")
    assert room.hears("Cy", "from Shell").endswith("(reply to #general, not sender): for all")
    assert [m["to"] for m in room.messages(body="for\nall")] == ["Alice", "Bob", "Cy"]
    assert [m["to"] for m in room.messages(body="for dev")] == ["Bob"]
    assert not list(site.outbox("Alice").iterdir())
    assert "plain pane" in site.run("send", "Shell", "ls", status=1).stderr


def test_what_cannot_be_sent_is_explained_and_kept(room, site):
    room.up({"Alice": quick(), "Bob": quick()})
    box, secret = site.outbox("Alice"), site.project / "secret"
    secret.write_text("TO: Bob\n\nthe secret")
    (box / "link").symlink_to(secret)
    os.mkfifo(box / "pipe")
    twice = room.write("Alice", "TO: Bob\nTO: Cy\n\nhi")
    ignored = [room.write("Alice", "TO: Bob\n\nhi", name) for name in (".x", "x.tmp", "x.tmp.1")]
    room.write("Alice", "TO: Bobb\n\nhi")
    for text in ("link was not sent", "pipe was not sent", "two TO lines", "Did you mean Bob?"):
        assert "Relay message from system" in room.hears("Alice", text)
    assert all(path.exists() for path in (twice, *ignored))
    assert room.messages(to="Bob") == []
    twice.write_text("TO: Bob\n\nmended")
    ignored[1].rename(box / "x")
    room.hears("Bob", "mended")
    room.message(to="Bob", body="hi")


@pytest.mark.skipif(not LINUX, reason="macOS cannot tell that a file is open")
def test_an_open_file_is_not_sent_in_part(room, site):
    room.up({"Alice": quick()})
    with (site.outbox("Alice") / "slow").open("w") as file:
        print("TO: operator\n\nfirst half", file=file, flush=True)
        room.write("Alice", "TO: operator\n\nanother")
        room.message(body="another")
        file.write("second half")
    room.message(body="first half\nsecond half")
    assert len(room.messages()) == 2


def test_a_backlog_costs_one_turn_and_a_long_body_goes_as_a_file(room, site):
    room.up({"Bob": quick()})
    finish, long = room.occupy("Bob"), "é" * 17_000
    ids = [room.send("Bob", text) for text in ("one", "two", long)]
    assert room.message(id=ids[0])["reason"] == "Bob is working"
    finish()
    prompt = room.hears("Bob", "two")
    assert re.findall(r"Relay message from operator \[(\w+)\]", prompt) == ids
    assert Path(re.search(r"Read it in (\S+)", prompt)[1]).read_text() == long + "\n"
    assert len(prompt) < 1000


def test_a_dialog_gets_no_key(room, site):
    room.up({"Bob": quick()})
    room.send("Bob", "!dialog")
    site.until(lambda: room.agent("Bob")["state"] == "blocked")
    waiting = room.message(id=room.send("Bob", "y"))
    assert (waiting["status"], waiting["reason"]) == ("queued", "Bob has a dialog open")
    site.run("restart", "Bob")
    room.message(id=waiting["id"], status="delivered")
    assert not (site.project / "Bob.dialog").exists()


def test_a_channel_can_wake_only_those_it_names(room):
    member = quick(channels=["dev"])
    room.up({"Bob": member, "Cy": member}, channels={"dev": {"wake": "mentions"}})
    room.send("#dev", "@bob, the build is red")
    room.message(to="Bob", status="delivered")
    assert "does not name Cy" in room.message(to="Cy", status="queued")["reason"]
    room.send("Cy", "and you?")
    assert "the build is red" in room.hears("Cy", "and you?")


def test_a_full_queue_keeps_files_and_holds_up_no_other_mail(room, site):
    room.up({"Alice": quick(), "Bob": quick()}, relay={"queue_limit": 4})
    finish = room.occupy("Bob")
    for n in range(10):
        room.write("Alice", f"TO: Bob\n\nn{n}.")
    room.write("Alice", "TO: operator\n\nlater")
    room.message(body="later")
    room.hears("Alice", "The queue of Bob is full")
    assert room.agent("Bob")["queued"] == 4
    assert "Files from Alice wait" in room.call("status")["warnings"][0]
    assert "relay.queue_limit" in site.run("send", "Bob", "more", status=1).stderr
    finish()
    room.hears("Bob", "n9.")
    assert re.findall(r"n(\d)\.", room.heard("Bob")) == list("0123456789")
    assert room.call("status")["warnings"] == []


def test_a_killed_room_loses_nothing_and_marks_repeats(room, site):
    room.up({"Alice": quick(), "Bob": quick(), "Slow": bot()})
    room.call("pause", agent="Bob")
    room.send("Slow", "!do mkdir once && sleep 600")  # Its receipt is its next prompt.
    site.until((site.project / "once").exists)
    pid = room.call("status")["pid"]
    for n in range(150):
        room.write("Alice", f"TO: Bob\n\nn{n}.")
        if n == 100:
            room.message(body="n5.")
            os.kill(pid, 9)
    site.until(lambda: pid not in [process.pid for process in site.processes()])
    site.run("up", "-d")
    assert site.json("resume") == {"paused": []}
    room.hears("Bob", "n149.")
    assert re.findall(r"n(\d+)\.", room.heard("Bob")) == [str(n) for n in range(150)]
    site.until(lambda: len(site.heard("Slow")) > 1)
    assert site.heard("Slow")[1].startswith("[RETRY] Relay message from operator")


def test_the_folder_and_its_socket_come_back_after_a_clean(room, site):
    room.up({"Alice": quick()})
    shutil.rmtree(site.project / ".agent-relay")
    site.until(room.socket.exists)
    room.write("Alice", "TO: operator\n\nstill here")
    room.message(body="still here")
    assert room.connect("Ext").welcome["session_id"]


def test_inline_forms_are_read_from_the_screen_once_and_never_from_an_echo(room, site):
    room.up({"Alice": quick(inline=True), "Bob": quick()})
    (site.project / "say").write_text(f"->relay:operator [thread:t] {'long ' * 40}end\n")
    for name in ("Alice", "Bob"):
        room.send(name, "->relay:operator <<<an echo>>>\n->relay:operator too\n!do cat say")
    room.message(from_="Alice", thread="t", body="long " * 40 + "end")
    for name in ("Alice", "Bob"):
        room.message(id=room.send(name, "redraw"), status="delivered")
    assert len(room.messages(to="operator")) == 1


def test_notes_are_kept_and_offered_to_a_fresh_start(room, site):
    room.up({"Alice": quick()})
    room.write("Alice", "KIND: continuity\nACTION: load\n")
    assert "[thread:continuity-response]" in room.hears("Alice", "No continuity data found.")
    room.write("Alice", "KIND: continuity\nACTION: save\n\nCurrent task: login")
    room.write("Alice", "KIND: continuity\nACTION: uncertain\n\nCI is green")
    site.until(lambda: not list(site.outbox("Alice").iterdir()))
    site.run("restart", "Alice", "--fresh")
    assert "UNCONFIRMED: CI is green" in room.hears("Alice", "**Current Task:** login")


def test_events_are_json_lines_that_include_relay_ptys(room, site):
    room.up({"Alice": quick()})
    options = {"env": site.env, "cwd": site.project, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "events"], **options) as follower:
        try:
            events = map(json.loads, follower.stdout)
            assert next(events) == {"type": "team", "agents": ["Alice"]}
            room.write("Alice", "TO: operator\nTHREAD: t\nAWAIT: 5m\n\nhi", "msg")
            assert next(e for e in events if e["type"] == "relay_command") == {
                "type": "relay_command",
                "kind": "message",
                "from": "Alice",
                "to": "operator",
                "body": "hi",
                "raw": "->relay-file:msg",
                "thread": "t",
                "sync": {"blocking": True, "timeout_ms": 300_000},
            }
            room.write("Alice", "KIND: continuity\nACTION: save\n\nTask: x")
            assert next(e for e in events if e["type"] == "continuity")["content"] == "Task: x"
        finally:
            site.run("down")
    assert follower.returncode == 0
