"""Waiting for an answer."""

import asyncio
import time
from types import SimpleNamespace

import psutil
import pytest

from control_room.model import OPERATOR
from control_room.relay.draft import Draft
from control_room.relay.relay import Relay
from tests.relay.support import quick
from tests.support.clis import saw, use_claude
from tests.support.parts import parts


def reply(to, text):
    return f"!do printf 'TO: {to}\\n\\n{text}' > $AGENT_RELAY_OUTBOX/reply"


def test_send_await_prints_the_answer_or_the_timeout(room, site):
    room.up({"Bob": quick()})
    assert site.run("send", "Bob", reply("operator", "42"), "--await", "30s").stdout == "42\n"
    assert room.messages(from_="operator")[0]["status"] == "answered"
    assert "timed out after 0.3s" in site.run("send", "Bob", "hm", "--await=300", status=1).stderr
    assert "like 30s" in site.run("send", "Bob", "hm", "--await=soon", status=2).stderr


def test_a_pane_that_blocks_reads_its_answer_once(room, site):
    room.up({"Alice": quick(), "Bob": quick()})
    (site.project / "question").write_text(reply("Alice", "forty-two"))
    room.send("Alice", "!do control-room send Bob - --await < question > answer")
    room.message(from_="Bob", status="delivered")
    room.message(id=room.send("Alice", "next"), status="delivered")
    assert (site.project / "answer").read_text() == "forty-two\n"
    assert "forty-two" not in room.heard("Alice")


def test_two_agents_that_await_each_other_both_go_on(room, site):
    room.up({"Alice": quick(), "Bob": quick()})
    room.call("pause")
    room.write("Alice", f"TO: Bob\nAWAIT: true\n\n{reply('Alice', 'from Bob')}")
    room.write("Bob", f"TO: Alice\nAWAIT: true\n\n{reply('Bob', 'from Alice')}")
    site.until(lambda: len(room.messages()) == 2)
    assert [room.agent(name)["awaiting"] for name in ("Alice", "Bob")] == [["Bob"], ["Alice"]]
    assert "waiting for Bob" in site.run("status").stdout
    room.call("resume")
    site.until(lambda: len(room.messages(status="answered")) == 2)
    assert [room.agent(name)["awaiting"] for name in ("Alice", "Bob")] == [[], []]


def test_a_wait_outlives_the_room_and_then_times_out(room, site):
    room.up({"Alice": quick(), "Bob": quick()}, relay={"await_timeout": "2s"})
    room.write("Alice", "TO: Bob\nAWAIT: true\n\nwell?")
    assert room.hears("Bob", "well?").endswith("(Alice is waiting for your answer.)")
    site.kill_room()
    site.run("up", "-d")
    assert "timed out after 2s" in room.hears("Alice", "No answer from Bob")
    assert room.agent("Alice")["awaiting"] == []


@pytest.mark.parametrize("absence", ["suspended", "killed"])
def test_an_answer_that_came_while_the_room_was_not_running_counts(room, site, absence):
    room.up({"Alice": quick(), "Bob": quick()})
    room.write("Alice", "TO: Bob\nAWAIT: 4s\n\nwell?")
    question = room.message(from_="Alice", status="delivered")
    process = psutil.Process(room.call("status")["pid"])
    if absence == "suspended":
        process.suspend()
    else:
        site.kill_room()
    room.write("Bob", "TO: Alice\n\nyes")
    site.until(lambda: time.time() > question["deadline"])
    if absence == "suspended":
        process.resume()
    else:
        site.run("up", "-d")
    room.hears("Alice", "yes")
    assert room.messages(id=question["id"])[0]["status"] == "answered"
    assert room.messages(from_="system") == []


def test_an_answer_under_review_counts_only_once_it_is_passed(room, site):
    room.up({"Alice": quick(), "Bob": quick()}, relay={"review": "Bob -> *"})
    room.write("Alice", f"TO: Bob\nAWAIT: 1h\n\n{reply('Alice', 'yes')}")
    held = room.message(from_="Bob", status="held")
    assert room.agent("Alice")["awaiting"] == ["Bob"]
    room.call("message", action="pass", id=held["id"])
    room.message(from_="Alice", status="answered")
    room.hears("Alice", "yes")


def test_claude_answers_by_file_or_inline_or_else_by_its_turns_last_text(room, site):
    write = {"file_path": str(site.outbox("Bob") / "m"), "content": "TO: operator\n\nBy file."}
    model = use_claude(
        site,
        [
            {"match": "first question", "steps": [{"text": "By voice."}]},
            {"match": "the third", "steps": [{"text": "So:\n->relay:operator <<<Inline.>>>"}]},
            {
                "match": "second one",
                "steps": [{"tool": "Write", "input": write}, {"text": "Sent."}],
            },
        ],
    )
    room.up({"Bob": {"cli": "claude", "inline": True}})
    assert site.run("send", "Bob", "first question", "--await=60s").stdout == "By voice.\n"
    assert saw(model, "operator is waiting for your answer")
    assert site.run("send", "Bob", "second one", "--await=60s").stdout == "By file.\n"
    assert room.call("await", to="Bob", text="the third")["answer"] == "Inline."
    site.until(lambda: room.agent("Bob")["state"] == "idle")
    assert [m["body"] for m in room.messages(from_="Bob")] == ["By voice.", "By file.", "Inline."]


@pytest.mark.anyio
async def test_a_file_that_is_read_late_does_not_answer_the_next_question(tmp_path):
    unread, handed = [Draft("Bob", OPERATOR, "about the last job")], asyncio.Queue()

    async def drain(_):
        while unread:
            await relay.send(unread.pop())

    bob = SimpleNamespace(
        name="Bob", capacity=0, obstacle=lambda: None, prepare=drain, hand_over=handed.put
    )
    async with parts(tmp_path) as made:
        relay = Relay(made.store, made.events, made.settings.value, print, drain)
        await relay.open()
        relay.add(bob, ())
        await relay.send(Draft(OPERATOR, "Bob", "Ready?", wait=600))
        (question,) = await asyncio.wait_for(handed.get(), 30)
        still_open = relay.awaits.is_open(question.id)
        await relay.close()
    assert (unread, still_open) == ([], True)
