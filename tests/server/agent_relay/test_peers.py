"""The real @agent-relay/sdk and @agent-relay/mcp against a room. The scenarios are in peers.mjs."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.relay.support import quick
from tests.support.clis import MODULES, missing, need

SCRIPT = str(Path(__file__).with_name("peers.mjs"))


@pytest.fixture
def node(room, site):
    """Starts Node.js, with the room's socket as the only one that it knows."""
    program = need("node")
    if not (MODULES / "@agent-relay").exists():
        missing("@agent-relay (`make check` installs it)")
    site.env |= {"PEERS": str(MODULES), "AGENT_RELAY_TELEMETRY_DISABLED": "1"}

    def start(*args, env=None):
        env = site.env | {"RELAY_SOCKET": str(room.socket)} | (env or {})
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen([program, *args], env=env, cwd=site.project, text=True, **pipes)
        site.cleanup.enter_context(process)
        site.cleanup.callback(process.kill)
        return process

    return start


def play(room, process):
    """Approve what a scenario asks for until it ends. Returns who asked for what."""
    asked = []

    def finished():
        for request in room.call("pending"):
            asked.append((request["agent"], request["tool"]))
            room.call("approve", id=request["id"])
        return process.poll() is not None

    room.site.until(finished, 60)
    assert process.returncode == 0, process.stderr.read()
    return asked


def test_sdk_clients_talk_to_each_other(room, node):
    room.up({"Bob": quick()})
    assert play(room, node(SCRIPT, "clients")) == []
    room.hears("Bob", "for all")
    assert play(room, node(SCRIPT, "burst")) == []


def test_the_sdk_talks_to_panes_and_spawns_one(room, node, cli):
    room.up({"Bob": quick()})
    assert play(room, node(SCRIPT, "panes", str(cli))) == [("Ann", "Spawn")]
    assert all(message["unverified"] for message in room.messages(from_="Ann"))


def test_the_sdk_in_a_plain_pane_is_that_pane(room, node):
    room.up({"Service": {"command": [need("node"), SCRIPT, "inPane"]}})
    assert not room.message(from_="Service", body="connected")["unverified"]
    room.send("Service", "mail")
    room.message(from_="Service", body="got mail")


def test_the_mcp_client(room, node, cli):
    room.up({"Bob": quick(channels=["dev"])})
    asked = play(room, node(SCRIPT, "mcp", str(cli)))
    assert asked == [("Tool", "Spawn"), ("outside client", "Release")]


def test_the_mcp_server_sends_through_the_outbox_and_asks_through_the_socket(room, node):
    room.up({"Alice": quick(), "Bob": quick()})
    command = MODULES / "@agent-relay/mcp/dist/bin.js"
    server = node(str(command), "serve", env={"RELAY_AGENT_NAME": "Alice"})

    def call(method, **params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(request), file=server.stdin, flush=True)
        return json.loads(server.stdout.readline())["result"]

    client = {"name": "test", "version": "1"}
    call("initialize", protocolVersion="2024-11-05", capabilities={}, clientInfo=client)
    call("tools/call", name="relay_send", arguments={"to": "Bob", "message": "by tool"})
    assert "from Alice" in room.hears("Bob", "by tool")
    assert "Bob" in call("tools/call", name="relay_who", arguments={})["content"][0]["text"]
