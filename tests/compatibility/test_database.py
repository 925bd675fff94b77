"""Today's room opens a database that the release wrote."""

import contextlib
import json
import sqlite3

from tests.agents.headless.support import fake
from tests.compatibility import stored
from tests.relay.support import Room
from tests.support.mock_telegram import MockTelegram
from tests.support.repository import repository
from tests.transports.support import Api, wait_for
from tests.transports.vault import StandIn

META_KEYS = {
    "ack", "answers", "attachments", "borrowed_name", "copy_of", "data", "edited", "files",
    "final_text_of", "importance", "inbound", "inject", "kind", "label", "mentions",
    "only", "options", "outbound", "request", "sent", "staged", "to", "topic", "untold",
}  # fmt: skip


def read(site, query):
    """Return a query's first column as keys, and its second as their decoded JSON."""
    with contextlib.closing(sqlite3.connect(site.database)) as db:
        return {key: json.loads(value) for key, value in db.execute(query)}


def test_it_opens_whole_and_sends_nothing_twice(site):
    room, vault = Room(site), StandIn()
    site.cleanup.callback(vault.close)
    telegram = site.cleanup.enter_context(MockTelegram())
    repository(site)
    site.up({"Idle": {"command": ["cat"]}})
    site.run("down")
    database = site.database
    for file in database.parent.glob("room.db*"):
        file.unlink()
    stored.restore(database, site, vault)
    metas = read(site, "SELECT id, meta FROM messages")
    facts = read(site, "SELECT key, value FROM facts")
    assert {key for meta in metas.values() for key in meta} == META_KEYS

    stored.write_team(site, telegram, vault, fake(site))
    site.run("up", "-d", "--accept")
    wait_for(site, "phone", "up")
    wait_for(site, "page", "up")
    listed = {m["id"]: m["meta"] for m in site.json("messages", "--limit", "0")}
    assert {id: listed[id] for id in metas} == metas
    assert {m["to"] for m in site.call("search", text="injected")} == {"OldPeer", "Shade"}
    assert "Bash(make lint)" in json.dumps(site.call("rules"))
    assert "make lint" in json.dumps(site.call("audit", search="lint"))
    assert [grant["name"] for grant in site.call("tokens")] == ["ann"]
    assert len(site.call("browsers")) == 1
    assert "OldGone" in json.dumps(site.call("worktrees"))
    assert "OldHeadless" in json.dumps(site.call("spending"))

    # What waited still waits for the same reason, and then arrives.
    assert room.message(body="held by a pause")["hold"] == "pause"
    held = room.message(body="held for review", to="OldLead")
    assert held["hold"] == "review"
    site.call("message", action="pass", id=held["id"])
    site.call("resume")
    room.hears("OldLead", "held for review")
    room.hears("OldPaused", "held by a pause")
    assert room.connect("Ext").next("DELIVER")["payload"]["body"] == "waits for a client"
    room.write("OldPeer", "TO: OldLead\n\nthe late answer")
    answer = room.message(body="the late answer")
    assert answer["reply_to"] == room.message(body="still awaited", to="OldPeer")["id"]

    # What was done is not done again.
    assert Api(site).send("phone", "for one member", to="OldLead", key="k1")["duplicate"]
    for name in ("OldKid", "OldPeer", "OldLead"):
        room.send(name, "the last word")
        room.hears(name, "the last word")
        for old in ("First task.", "still awaited", "injected", "for one member"):
            assert old not in room.heard(name), name
    assert not telegram.shown("a reply") and not telegram.shown("a file")
    assert not (site.top / "runs").exists()

    site.run("down")
    assert metas.items() <= read(site, "SELECT id, meta FROM messages").items()
    after = read(site, "SELECT key, value FROM facts")
    changing = (
        "ids",
        "crew",
        "guests",
        "http_port",
        "paused",
        "tried",
        "tokens",
        "transport:telegram:phone:7000001:cards",
    )
    kept = facts.keys() - changing
    assert {key: after[key] for key in kept} == {key: facts[key] for key in kept}
    assert after["tokens"].items() >= facts["tokens"].items()
    assert after["crew"]["spawned"].keys() == {"OldKid"}
