import json

import psutil

from tests.support.asking import ask
from tests.support.site import LINUX, bot
from tests.transports.support import Api, says, state, wait_for
from tests.transports.vault import TOKEN


def test_mail_waits_at_both_ends_and_each_reply_finds_its_chat(site, chat):
    channels = {"desk": chat.settings | {"approvals": "none"}}
    site.up({"Bot": bot("--osc")}, channels=channels)
    chat.say(id="1", chat="A", text=says("#desk", "for A"))
    chat.say(id="2", chat="B", user="operator", text=says("operator@desk", "for B"))
    site.until(lambda: len(site.messages(to="anyone in #desk", status="queued")) == 2)
    assert "has no member" in site.messages()[0]["reason"]

    # Both survive a crash, and then find a member but no backend.
    site.kill_room()
    chat.close()
    site.write({"Bot": bot("--osc", channels=["desk"])}, channels=channels)
    assert "reached from outside" in site.run("up", "-d", status=None).stderr
    site.run("up", "-d", "--accept")
    site.until(lambda: len(site.messages(to="#desk", status="queued")) == 2)
    site.until(lambda: "Nothing listens" in site.messages(to="#desk")[0]["reason"])
    assert site.heard("Bot")[1].startswith("Relay message from operator@desk ")
    assert "#desk on lines: down" in site.run("status").stdout

    screen = site.open(cols=120, rows=30)
    screen.until("✗ down")
    chat.open()
    screen.until("● up")
    assert [chat.next("text"), chat.next("text")] == [
        {"chat": "A", "text": "for A"},
        {"chat": "B", "text": "for B"},
    ]
    assert site.call("status")["warnings"] == []

    ask(site, "Bash", {"command": "ls"})
    id = site.wait_request()["id"]
    chat.say(request=id, allow=True)
    assert "is not for #desk" in chat.next("error")["error"]
    assert not any("request" in said for said in chat.heard)
    site.call("deny", id=id)

    site.call("send", to="Bot", text="!do control-room send '#desk' Ship? --await 1h > said")
    assert chat.next("text")["text"] == "Ship?"
    site.wait_message(body="Ship?", status="delivered")
    chat.say(id="yes", chat="B", text="Ship it")
    site.until(lambda: "Ship it" in (site.project / "said").read_text())

    site.call("pause")
    chat.say(id="3", chat="C", text="held")
    site.call("message", action="drop", id=site.wait_message(body="held")["id"])
    site.call("resume")
    told = chat.next("text")
    assert told["chat"] == "C" and "dropped by the operator" in told["text"]


def test_a_reload_opens_and_closes_things_and_shows_no_secret(site, vault):
    site.env |= {"VAULT_TOKEN": TOKEN, "COPY": f"Bearer {TOKEN}"}
    agents = {"Bot": bot("--osc")}
    site.up(agents)
    room = psutil.Process(site.call("status")["pid"])
    assert not room.net_connections("inet")
    assert not LINUX or not any("aiohttp" in mapped.path for mapped in room.memory_maps())

    channels = {
        "notes": vault.settings(token="${VAULT_TOKEN}"),
        "wrong": vault.settings(token="a-literal-secret"),
        "typo": {"transport": "valt"},
    }
    agents["New"] = bot("--osc", channels=["notes"])
    site.write(agents, channels=channels, http={})
    assert "Did you mean vault?" in site.run("check", status=2).stderr
    review = site.call("reload", env={})
    assert {"#notes opens the transport vault", "the HTTP port opens on 127.0.0.1"} < {
        *review["concerns"]
    }
    site.call("reload", env={}, digest=review["digest"])
    (exposed,) = [text for text in site.call("status")["warnings"] if "COPY, VAULT_TOKEN" in text]
    wait_for(site, "notes", "up")
    wait_for(site, "wrong", "misconfigured")
    wait_for(site, "typo", "misconfigured")
    assert "refuses the token" in state(site, "wrong")["detail"]
    assert "Did you mean vault?" in state(site, "typo")["detail"]
    api = Api(site)
    status, error = api.call("POST", "/api/reply", {"channel": "wrong", "text": "x"})
    assert (status, error["error"]) == (400, "misconfigured")

    site.call("send", to="#wrong", text="kept")
    assert "misconfigured" in site.messages(body="kept")[0]["reason"]
    site.wait_state("New", "idle")
    env = psutil.Process(site.agent("New")["pid"]).environ()
    shown = [review, env, error, site.call("status"), api.ok("GET", "/api/channels"), site.log()]
    assert TOKEN not in json.dumps(shown) and "a-literal-secret" not in json.dumps(shown)

    site.write(agents)
    site.call("reload", env={}, digest=site.call("reload", env={})["digest"])
    assert (site.call("status")["transports"], site.call("status")["warnings"]) == ([], [exposed])
    assert "no longer has a transport" in site.messages(body="kept")[0]["reason"]
    assert not [c for c in room.net_connections("inet") if c.status == "LISTEN"]


def test_callbacks_reach_any_channel_and_stop_at_the_guards(site, vault):
    agents = {
        "Bot": bot("--osc", channels=["jobs"]),
        "Boss": bot("--osc", channels=["dev", "notes"]),
    }
    site.up(agents, channels={"jobs": {"transport": "http-ui"}, "notes": vault.settings()})
    api = Api(site)
    api.send("jobs", "too deep", reply_to="dev", delegation_depth=8)
    api.send("jobs", "nowhere", reply_to="nowhere")
    api.send(
        "jobs", says("#jobs", "done"), reply_to="#dev", correlation_id="c1", delegation_depth="x"
    )
    told = site.wait_message(to="Boss", status="delivered")
    meta = told["meta"]["inbound"]["meta"]
    assert meta.pop("source_thread") and meta == {
        "callback": "true",
        "status": "ok",
        "source_channel": "jobs",
        "source_message": site.messages(body="done")[0]["id"],
        "correlation_id": "c1",
        "delegation_depth": "1",
    }
    assert "c1" in site.heard("Boss")[0] and "done" not in told["body"]
    site.until(lambda: "no channel 'nowhere'" in site.log())

    api.send("jobs", "as deep as it goes", reply_to="notes", delegation_depth=7)
    (note,) = site.until(lambda: vault.tagged("#agent/message/inbound"))
    assert note["metadata"]["sender"] == "callback:jobs" and "reply_to" not in note["metadata"]
    assert note["metadata"]["delegation_depth"] == "8"
    site.until(lambda: len(site.messages(to="Boss")) == 2)


def test_a_callback_waits_for_the_reply_and_reports_its_loss(site):
    agents = {"Bot": bot("--osc", channels=["jobs"]), "Boss": bot("--osc", channels=["dev"])}
    site.up(agents, channels={"jobs": {"transport": "http-ui"}}, relay={"review": ["Bot -> *"]})
    api = Api(site)
    api.send("jobs", says("#jobs", "draft"), reply_to="dev")
    api.send("jobs", "next")
    site.wait_message(body="next", status="delivered")
    assert "draft" not in [
        m["text"] for m in api.ok("GET", "/api/channels/jobs/messages")["messages"]
    ]
    assert not site.messages(to="Boss")
    site.kill_room()
    site.run("up", "-d")
    assert Api(site).address == api.address
    site.call("message", action="drop", id=site.messages(body="draft")[0]["id"])
    assert site.wait_message(to="Boss")["meta"]["inbound"]["meta"]["status"] == "error"
