"""`control-room mcp` with the SDK's own client."""

import asyncio
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from control_room.config.settings import Settings
from control_room.mcp import catalog, handshake
from control_room.model.events import Events
from control_room.relay import commands
from control_room.relay.draft import Draft
from control_room.relay.relay import Relay
from control_room.room.agent_tools.board import BoardTools
from control_room.room.agent_tools.chats import ChatTools
from control_room.room.agent_tools.messages import MessageTools
from control_room.room.agent_tools.notes import NoteTools
from control_room.room.agent_tools.team import TeamTools
from control_room.room.agent_tools.toolbox import Toolbox
from control_room.room.clients.mailboxes import Mailboxes
from control_room.store.store import Store
from tests.mcp.clients import connect, value_of
from tests.support.pages import DOCS
from tests.support.repository import repository
from tests.support.site import bot


def test_an_outside_client_talks_spawns_and_claims(site):
    repository(site)
    site.write({"Bot": bot(channels=["dev"])}, profiles={"bot": {"command": bot()["command"]}})
    client = connect(site, "--name", "Ext", "--channel", "dev", "--pull")
    tools = [tool.name for tool in client.portal.call(client.sdk.list_tools).tools]
    assert "control-room up" in client.refusal("who")
    site.run("up", "-d")

    # Who it is
    who = client.call("who")
    assert (who["you"], who["channels"]["#dev"]) == ("Ext", ["Bot", "Ext"])
    sent = client.call("send", to="Bot", text="héllo", thread="t")
    message = site.wait_message(id=sent["id"], status="delivered")
    assert (message["from"], message["unverified"], message["body"]) == ("Ext", True, "héllo")
    assert "Did you mean" in client.refusal("send", to="Bott", text="x")
    assert "unknown field `from`" in client.refusal("send", to="Bot", text="x", **{"from": "Bot"})
    assert "no tool 'approve'" in client.refusal("approve", id="x")
    for tool in tools:
        assert "unknown field `what`" in client.refusal(tool, what=1)

    # Awaiting
    answer = "!do printf 'TO: Ext\\n\\nforty-two' > $AGENT_RELAY_OUTBOX/a"
    answered = client.call("send", to="Bot", text=answer, **{"await": "1h"})["answer"]
    assert (answered["from"], answered["text"]) == ("Bot", "forty-two")
    site.wait_message(id=answered["id"], status="delivered")
    assert "timed out" in client.refusal("send", to="operator", text="?", **{"await": "50ms"})
    counter = "!do printf 'TO: Ext\\nAWAIT: 1h\\n\\nyou first' > $AGENT_RELAY_OUTBOX/b"
    waiting = client.start("send", to="operator", text="well?", **{"await": "1h"})
    site.wait_message(body="well?")
    site.call("send", to="Bot", text=counter)
    assert "Bot is waiting for you" in value_of(waiting)["note"]
    (question,) = client.call("inbox")["messages"]
    assert (question["text"], question["awaits_your_answer"]) == ("you first", True)
    client.call("reply", text="after you")
    site.wait_message(id=question["id"], status="answered")

    # A caller that stops waiting gets the answer as a message.
    assert "needs a unit" in client.refusal("send", to="Bot", text="?", **{"await": "30"})
    waiting = client.start("send", to="Bot", text="no hurry", **{"await": "1h"})
    site.wait_message(body="no hurry", status="delivered")
    waiting.cancel()
    client.call("who")
    (site.outbox("Bot") / "late").write_text("TO: Ext\n\nlate")
    late = site.until(lambda: client.call("inbox")["messages"])
    assert [message["text"] for message in late] == ["late"]
    site.wait_message(body="late", status="delivered")

    # The pull queue
    first, second = (site.call("send", to=to, text=to)["ids"][-1] for to in ("#dev", "Ext"))
    assert client.call("next-message")["message"]["id"] == first
    assert [m["status"] for m in client.call("pending")] == ["in-flight", "pending"]
    assert "hold no message" in client.refusal("done", id=second)
    client.call("release", id=first)
    assert client.call("next-message")["message"]["repeated"]
    site.run("down")
    site.run("up", "-d")
    assert client.call("next-message")["message"]["id"] == first
    client.call("reply", text="on it", inReplyTo=first)
    assert site.wait_message(body="on it", to="Bot")["channel"] == "dev"
    assert site.messages(id=first)[0]["status"] == "delivered"
    site.call("pause")
    assert client.call("inbox")["messages"] == []
    site.call("resume")
    assert [m["id"] for m in client.call("inbox")["messages"]] == [second]
    site.wait_message(id=second, status="delivered")

    # Spawning and releasing are requests
    wishes = {"Kid": {"worktree": True}, "Old": {"base": "main~1"}}
    for name, more in wishes.items():
        spawning = client.start("spawn", name=name, cli="bot", task="begin", role="Test.", **more)
        request = site.wait_request()
        assert (request["agent"], request["tool"]) == ("Ext", "Spawn")
        site.call("approve", id=request["id"])
        assert f"Spawned {name}" in value_of(spawning)
    who = client.call("who")
    assert [agent["role"] for agent in who["agents"][1:]] == ["Test."] * 2
    has_app = {tree["agent"]: Path(tree["path"], "app.py").exists() for tree in who["worktrees"]}
    assert has_app == {"Kid": True, "Old": False}
    spawning = client.start("spawn", name="Small", cli="claude", model="haiku")
    request = site.wait_request()
    assert request["input"]["model"] == "haiku"
    site.call("deny", id=request["id"], reason="two will do")
    assert "two will do" in value_of(spawning, failed=True)
    assert client.call("release", name="Kid") == "Released Kid."
    releasing = client.start("release", name="Bot")
    site.call("deny", id=site.wait_request()["id"], reason="I need it")
    assert "I need it" in value_of(releasing, failed=True)

    client.call("continuity", action="save", content="Current task: the till")
    assert "**Current Task:** the till" in client.call("continuity", action="load")

    for name, why in (("operator", "reserved"), ("bot", "name of a pane")):
        fields = {"guest": name, "tool": "send", "arguments": {"to": "Ext", "text": "x"}}
        with pytest.raises(AssertionError, match=why):
            site.call("tool", **fields)

    check_that_in_a_pane_it_is_that_pane(site)


def check_that_in_a_pane_it_is_that_pane(site):
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    call = {"name": "send", "arguments": {"to": "operator", "text": "from inside"}}
    lines = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": call},
    ]
    text = "".join(json.dumps(line | {"jsonrpc": "2.0"}) + "\n" for line in lines)
    os.mkfifo(site.project / "in")
    server = "control-room mcp --name Ext --channel general"
    with open(os.open(site.project / "in", os.O_RDWR), "wb", buffering=0) as pipe:
        pipe.write(text.encode())
        site.call("send", to="Bot", text=f"!do {server} < in > out 2> errors; echo $? > status")
        message = site.wait_message(body="from inside")
        assert (message["from"], message["unverified"]) == ("Bot", False)
        site.until(lambda: "bridges only a program" in (site.project / "errors").read_text())
        site.until(lambda: (site.project / "out").read_text().count("\n") >= 2)
    status = site.project / "status"
    assert site.until(lambda: status.exists() and status.read_text()) == "0\n"
    answers = (site.project / "out").read_text().splitlines()
    assert [json.loads(line)["id"] for line in answers] == [1, 2]


def test_the_model_the_manual_and_the_room_know_the_same_arguments():
    offered = {tool["name"]: set(tool["inputSchema"]["properties"]) for tool in catalog.TOOLS}
    kinds = MessageTools, TeamTools, BoardTools, NoteTools, ChatTools
    parts = [object.__new__(part) for part in kinds]
    taken = {
        name: {field.encode_name for field in msgspec.structs.fields(tool)} - {"inReplyTo"}
        for name, tool in Toolbox(parts).arguments.items()
    }
    documented = {}
    for name, arguments in re.findall(r"`([\w-]+)\((.*?)\)`", (DOCS / "mcp.md").read_text()):
        documented.setdefault(name, set()).update(re.findall(r"\w+", arguments))
    assert offered == taken == documented
    assert offered["spawn"] == set(commands.Spawn.__struct_fields__)


def test_a_claim_that_runs_out_comes_back(tmp_path):
    async def scenario():
        store, events = Store(tmp_path / "room.db", print), Events()
        await store.open()
        relay = Relay(store, events, Settings(agents={}), warn=None, drain_outbox=None)
        await relay.open()
        relay.add_feed("Ext")
        mailboxes = Mailboxes(relay, events)
        post = await relay.send(Draft("operator", "Ext", "hello"))
        await mailboxes.claim(post, 0.01, "claimed")
        back = await asyncio.wait_for(mailboxes.wait_for("Ext", lambda _: True), 10)
        await store.close()
        return back

    back = asyncio.run(scenario())
    assert (back.body, back.status, back.attempts) == ("hello", "queued", 1)


def test_only_a_server_with_work_loads_the_sdk():
    assert handshake.VERSIONS == HANDSHAKE_PROTOCOL_VERSIONS
    code = (
        "import sys, control_room.daemon.process, control_room.cli.commands.tools;"
        "import control_room.mcp.handshake;"
        "sys.exit('mcp' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
