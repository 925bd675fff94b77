"""A real room, against the stand-in for the Bot API."""

import contextlib
import json
import sqlite3
import time

from tests.support.mock_telegram import ANN, BOB, EVE, GROUP, TOKEN
from tests.support.site import bot
from tests.transports.support import Api, says, state, wait_for

PNG = b"\x89PNG\r\n\x1a\n\0pixels"


def start(site, telegram, agents=None, phone=None, **settings):
    agents = agents or {"Bot": bot("--osc", channels=["phone"])}
    site.up(agents, channels={"phone": telegram.settings(**phone or {})}, **settings)
    wait_for(site, "phone", "up")


def request(site, input, tool="Bash", name="Bot"):
    """Have a bot ask. Returns the request's id, and what waits for the bot's answer."""
    known = {pending["id"] for pending in site.call("pending")}
    stem = site.project / f"ask{len(list(site.project.glob('ask*.in')))}"
    stem.with_suffix(".in").write_text(json.dumps(input))
    site.call("send", to=name, text=f"!do control-room ask {tool} - <{stem}.in >{stem} &")
    (id,) = site.until(lambda: {pending["id"] for pending in site.call("pending")} - known)
    return id, lambda: json.loads(site.until(stem.read_text))


def closed(site, card):
    site.until(lambda: not card.buttons)
    return card.text.rpartition("\n")[2]


def heard(site, name, text):
    return site.until(lambda: [prompt for prompt in site.heard(name) if text in prompt])[-1]


def test_a_channel_without_members_says_so(site, telegram):
    start(site, telegram, {"Bot": bot()})
    assert "No agent is in #phone" in site.run("check").stderr
    telegram.say("hello team")
    telegram.wait("no agent is in #phone")
    assert site.messages(body="hello team", status="queued")


def test_requests(site, telegram):
    telegram.chats.add(BOB)
    start(site, telegram, phone={"allow_from": [ANN, 1003, BOB]})

    id, answer = request(site, {"command": "rm -rf \u202e<b>x</b> https://a.test"})
    card, bobs = telegram.wait(id), telegram.wait(id, BOB)
    assert "Bot wants to run" in card.text and "$ rm -rf ⟨U+202E⟩<b>x</b>" in card.text
    assert json.loads(card.fields["link_preview_options"])["is_disabled"]
    assert "User 1003 got no card" in site.call("status")["warnings"][0]
    assert "may not" in telegram.toast(telegram.press(card, "Allow", user=EVE))
    telegram.say(f"yes {id}", EVE, GROUP)
    someone = {"type": "hidden_user", "date": 1, "sender_user_name": "x"}
    telegram.say(f"yes {id}", forward_origin=someone)
    telegram.edit(telegram.say("no thanx"), f"yes {id}")
    telegram.settle()
    forwarded, talk, edited = (m["body"] for m in site.messages(from_="ann@phone"))
    assert "Forwarded" in forwarded and talk == "no thanx" and "I edited" in edited
    assert [pending["id"] for pending in site.call("pending")] == [id]
    presses = telegram.press(card, "Allow"), telegram.press(bobs, data=f"deny:{id}", user=BOB)
    assert telegram.toast(presses[0]) == "Approved."
    assert telegram.toast(presses[1]).startswith("Too late. ✅ Approved")
    assert answer()["behavior"] == "allow"
    assert site.call("audit")[-1]["surface"] == "telegram #phone: user 1001: ann"
    assert closed(site, card) == closed(site, bobs)
    assert closed(site, card) == "✅ Approved by operator (telegram #phone: user 1001: ann)"

    id, answer = request(site, {"command": "git push"})
    said = telegram.say(f" No {id.upper()} not on Fridays")
    assert "not on Fridays" in answer()["message"]
    site.until(lambda: said.reaction == "👎")
    telegram.say(f"yes {id}")
    assert "Denied" in telegram.wait("Too late").text

    id, answer = request(site, {"command": "cargo test cart"})
    telegram.press(telegram.wait(id), "Always…")
    offers = telegram.wait("keep which rule")
    assert "1. Bash(cargo test *)" in offers.text
    telegram.press(offers, "Keep 1 for all")
    assert answer()["behavior"] == "allow"
    assert "Bash(cargo test *)" in closed(site, offers)
    assert [kept["agent"] for kept in site.call("rules")["kept"]] == [None]

    options = [{"label": "Red"}, {"label": "Blue", "description": "calm"}]
    asked = [{"question": "Hue?", "options": options, "multiSelect": True}, {"question": "Name?"}]
    id, answer = request(site, {"questions": asked}, "AskUserQuestion")
    card = telegram.wait(id)
    assert "Blue: calm" in card.text
    assert "Question 1 has no answer" in telegram.toast(telegram.press(card, "Send"))
    telegram.press(card, "1. Blue")
    site.until(lambda: "✓ 1. Blue" in card.buttons)
    telegram.say("Otto", reply_to=card)
    telegram.press(card, "Send")
    assert answer()["input"]["answers"] == {"Hue?": "Blue", "Name?": "Otto"}

    id, answer = request(site, {"plan": "# Plan\n1. Test"}, "ExitPlanMode")
    first = telegram.wait(id)
    telegram.say("/pending")
    site.until(lambda: len(telegram.shown(id)) == 2)
    site.call("approve", id=id, input={"plan": "Less"})
    assert closed(site, first) == '✅ Approved by operator (cli), but edited to: {"plan": "Less"}'
    assert closed(site, telegram.wait(id)) == closed(site, first)


def test_chat_and_steering(site, telegram):
    team = {name: bot("--osc", channels=["phone"]) for name in ("Bot", "Cy")}
    relay = {"review": ["Bot -> Cy"], "max_hops": 1}
    start(site, telegram, team | {"Di": bot("--osc")}, relay=relay, http={})
    site.call("send", to="Di", text="!dialog")
    api = Api(site)

    hello = telegram.say("@cy " + says("#phone", "<i>hi</i>"))
    reply = telegram.wait("Cy: <i>hi</i>")
    site.wait_message(to="#phone", status="delivered")  # Now the room knows whose it is.
    telegram.say("and then?", reply_to=reply)
    assert '(In reply to: "Cy: <i>hi</i>")' in heard(site, "Cy", "and then?")
    telegram.react(reply, "👍")
    heard(site, "Cy", "reacted with 👍")
    telegram.say("@Di hello")
    assert "Its members: Bot, Cy" in telegram.wait("Not passed on").text
    telegram.say("@Bot@gpu hello")
    telegram.wait("Bot@gpu is not in #phone")
    assert not [prompt for prompt in site.heard("Bot") if "ann@phone" in prompt]

    sizes = [telegram.upload(data, width=1, height=1) for data in (b"small", PNG)]
    telegram.say("", photo=sizes, caption="@Bot look")
    telegram.say("", document=telegram.upload(b"text", file_name="../a b.txt"))
    telegram.say("", document=telegram.upload(b"x", file_name="big", file_size=21_000_000))
    assert "Not attached: big. Telegram lets" in heard(site, "Bot", "Not attached")
    saved = site.project.glob(".agent-relay/attachments/*/*")
    assert {p.name: p.read_bytes() for p in saved} == {"photo.jpg": PNG, "a_b.txt": b"text"}
    fetched = api.ok("POST", "/api/download", {"channel": "phone", "file_id": sizes[0]["file_id"]})
    assert (site.project / fetched["path"]).read_bytes() == b"small"

    (site.project / "a.png").write_bytes(PNG)
    (site.project / "b.png").write_bytes(b"no picture")
    to = {"channel": "phone", "chat_id": str(ANN)}
    api.ok("POST", "/api/reply", to | {"files": ["a.png", "b.png"], "reply_to": str(hello.id)})
    api.ok("POST", "/api/reply", to | {"text": "z" * 40_000})
    assert [m.file for m in telegram.shown() if m.file] == [
        ("photo", "a.png", PNG),
        ("document", "b.png", b"no picture"),
        ("document", "message.txt", b"z" * 40_000),
    ]
    api.ok("POST", "/api/react", to | {"message_id": str(hello.id), "emoji": "❤️"})
    api.ok("POST", "/api/edit", to | {"message_id": str(reply.id), "text": "bye"})
    assert (hello.reaction, reply.text) == ("❤", "Cy: bye")
    telegram.chats.add(EVE)
    assert api.call("POST", "/api/reply", to | {"chat_id": str(EVE), "text": "psst"})[0] == 400
    assert not telegram.shown(chat=EVE)

    telegram.say("@room_bot @Cy " + says("#phone", "to the group"), chat=GROUP)
    telegram.wait("Cy: to the group", GROUP)
    site.wait_state("Di", "blocked")
    telegram.say("/status@room_bot", chat=GROUP)
    assert "Di: blocked" in telegram.wait("Room shop").text
    telegram.say("/screen di")
    assert "Delete everything?" in telegram.wait("Di's screen").text

    site.call("send", to="Bot", text=says("Cy", "first draft"))
    card = telegram.wait("first draft")
    assert api.call("POST", "/api/edit", to | {"message_id": str(card.id), "text": "x"})[0] == 400
    stale = card.buttons["Pass"]
    site.run("message", "edit", site.wait_message(body="first draft")["id"], "second draft")
    assert "Edited" in closed(site, card)
    assert "Too late" in telegram.toast(telegram.press(card, data=stale))
    telegram.press(card := telegram.wait("second draft"), "Pass")
    assert closed(site, card) == "✅ Passed"
    heard(site, "Cy", "second draft")
    (site.project / "back").write_text("TO: Cy\n\nagain")
    site.call("send", to="Cy", text=says("Bot", "!do cp back $AGENT_RELAY_OUTBOX/back"))
    telegram.press(card := telegram.wait("possible loop"), "Drop")
    assert "dropped by the operator" in closed(site, card)
    assert site.wait_message(body="again")["status"] == "dropped"

    telegram.say("/pause")
    card = telegram.wait("All traffic is paused")
    assert site.call("status")["paused"] == ["*"]
    assert telegram.toast(telegram.press(card, "Resume")) == "Resumed."
    assert site.call("status")["paused"] == []
    assert telegram.wait("Di waits in its pane").buttons


def test_pairing(site, telegram):
    start(site, telegram, phone={"allow_from": []}, permissions={"allow": ["Bash", "Spawn"]})
    screen = site.open()
    screen.until("detach")
    site.call("send", to="#phone", text="anyone there?")
    telegram.say("let me in", BOB, GROUP)
    telegram.say("let me in", EVE)
    telegram.say("please", EVE)
    telegram.say("/start")
    code = telegram.wait("pairing code").text.split()[-1]
    screen.until(code)
    eve, ann = site.json("pair", "list")
    assert (ann["id"], ann["name"], ann["status"], ann["code"]) == ("1001", "ann", "waiting", code)
    assert len(telegram.shown(chat=EVE)) == 1 and not telegram.shown(chat=GROUP)
    assert not site.call("pending") and len(site.messages(to="Bot")) == 1

    site.call("send", to="Bot", text=f"!do control-room pair accept {eve['code']}")
    site.wait_screen("Bot", "Only the operator")
    site.call("unpair", which=eve["code"])
    assert "Nobody waits" in site.run("pair", "accept", eve["code"], status=1).stderr
    screen.command("i")
    screen.until("Pair a phone")
    screen.send(f"{code}\r")
    telegram.wait("You are paired")
    telegram.wait("operator: anyone there?")
    assert site.call("status")["warnings"] == []

    site.call("pause")
    card = telegram.wait("paused")
    telegram.say("/pending")  # Cards go one by one, so a second shows that the first is stored.
    site.until(lambda: len(telegram.shown("paused")) == 2)
    telegram.outage(True)
    wait_for(site, "phone", "down")
    assert "Revoked user 1001" in site.run("pair", "revoke", "1001").stdout
    telegram.outage(False)
    query = telegram.press(card, "Resume")
    assert "may not" in telegram.toast(query)
    assert "no longer has access" in closed(site, card)
    assert site.call("status")["paused"] == ["*"]


def test_faults_and_a_crash(site, telegram):
    site.env["BOT_SECRET"] = TOKEN
    team = {"Bot": bot("--osc", channels=["phone"]), "Slow": bot("--osc")}
    start(site, telegram, team, {"token": "${BOT_SECRET}"})
    site.call("send", to="Bot", text="!do env > env.txt")

    telegram.per_second = 2
    telegram.fail("sendMessage", 0, skip=1)
    lines = [f"{n} {'😀' * 30}" for n in range(150)]
    site.call("send", to="#phone", text="\n".join(lines))
    site.wait_message(to="#phone", status="delivered")
    pieces = [message.text.removeprefix("operator: ") for message in telegram.shown()]
    assert len(pieces) == 3 and "\n".join(pieces).split("\n") == lines
    telegram.per_second = None
    site.call("send", to="Slow", text="!dialog")

    site.until(lambda: telegram.rival() or "Another program polls" in site.log())
    telegram.fail("getUpdates", 500, f"no route for /bot{TOKEN}")
    site.until(lambda: "no route for /bot(hidden)" in site.log())

    telegram.say("/start", BOB)
    site.call("pair", code=telegram.wait("pairing code", BOB).text.split()[-1])
    old, _ = request(site, {"command": "ls"})
    card = telegram.wait(old)
    telegram.wait(old, BOB)
    button, before = card.buttons["Allow"], [telegram.say(t).fields for t in ("/help", "once")]
    telegram.wait("/screen NAME")
    telegram.settle()
    site.wait_state("Slow", "blocked")
    site.kill_room()
    telegram.replay(*before)
    telegram.say("while it was away", BOB)
    site.run("up", "-d")
    heard(site, "Bot", "while it was away")
    heard(site, "Bot", "once")
    assert len(site.messages(body="once")) == len(telegram.shown("/screen NAME")) == 1
    assert closed(site, card).startswith("➖ Withdrawn")
    assert telegram.toast(telegram.press(telegram.wait("unfinished"), "Discard")) == "Discarded."
    assert site.call("status")["leftovers"] == []

    telegram.outage(True)
    new, _ = request(site, {"command": "rm x"})
    site.call("send", to="#phone", text="in the outage")
    site.until(lambda: "Cannot reach Telegram" in state(site, "phone")["detail"])
    telegram.outage(False)
    telegram.wait(new)
    assert "Too late" in telegram.toast(telegram.press(card, data=button))
    assert [pending["id"] for pending in site.call("pending")] == [new]
    telegram.wait("in the outage", BOB)

    telegram.settle()
    telegram.next_update = 7  # As after a week of silence.
    telegram.say("a lower id")
    site.wait_message(body="a lower id")
    told = [site.log(), (site.project / "env.txt").read_text(), json.dumps(site.call("status"))]
    assert TOKEN.partition(":")[2] not in "".join(told)


def test_what_the_settings_keep_off_the_phone(site, telegram):
    telegram.webhook = True
    team = {"Bot": bot("--osc", channels=["phone"]), "Out": bot("--osc")}
    phone = telegram.settings(approvals="members", delay="1s", pairing=False)
    site.up(team, channels={"phone": phone}, relay={"queue_limit": 1})
    site.until(lambda: "has a webhook" in state(site, "phone")["detail"])
    telegram.webhook = False
    wait_for(site, "phone", "up")

    telegram.say("/start", EVE)
    other, _ = request(site, {"command": "ls"}, name="Out")
    slow, answer = request(site, {"command": "pwd"})
    card = telegram.wait(slow)
    assert time.time() - site.call("pending")[-1]["created"] >= 1
    assert telegram.shown() == [card] and not telegram.shown(chat=EVE)
    telegram.toast(telegram.press(card, data=f"allow:{other}"))
    telegram.say("/screen Out")
    telegram.say("/pause")
    telegram.wait("no say over Out")
    telegram.wait("no say over the whole room")
    telegram.say("fills the queue")
    telegram.say("one too many")
    telegram.wait("Not passed on")
    telegram.fail("sendMessage", retry_after=600)
    telegram.say("/status")
    site.until(lambda: "Room shop" in str(telegram.calls))
    telegram.say("yes", reply_to=card)
    assert answer()["behavior"] == "allow"
    assert [pending["id"] for pending in site.call("pending")] == [other]


def test_a_request_that_ends_within_the_delay_gets_no_card(site, telegram):
    start(site, telegram, phone={"delay": "1h"})
    quick, _ = request(site, {"command": "ls"})
    site.call("deny", id=quick)
    slow, _ = request(site, {"command": "pwd"})
    telegram.say("/pending")  # Cards go in order, so one for the first request would come before.
    card = telegram.wait(slow)
    assert telegram.shown() == [card]


def test_a_budget_is_raised_and_an_alert_read_on_the_phone(site, telegram):
    team = {"Bot": bot("--osc"), "Brief": {"command": "until test -e end; do sleep 0.1; done"}}
    start(site, telegram, team, budget={"tokens": 100}, alerts={"channel": "phone", "on": "exited"})
    (site.project / "end").touch()
    telegram.wait("Brief exited")
    site.run("down")
    with contextlib.closing(sqlite3.connect(next(site.rooms.glob("*/room.db")))) as db, db:
        books = json.dumps({"spent": {"Bot": {"tokens": 120}}})
        db.execute("REPLACE INTO facts VALUES ('spending', ?)", [books])
    site.run("up", "-d")
    telegram.press(telegram.wait("120 tokens of 100 tokens"), "Allow")
    site.wait_state("Bot", "idle")
    assert site.call("spending")[0]["limits"] == {"tokens": 180}
