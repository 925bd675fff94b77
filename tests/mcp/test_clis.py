"""The real agent CLIs, against their scripted models."""

import json

import psutil

from tests.agents.scripts import USE, finish, rule, warnings
from tests.mcp.clients import has_sdk, servers
from tests.support.clis import saw, use_claude
from tests.support.outer import Outer
from tests.support.site import bot

DENIED = ["mcp__control-room__who", "mcp__control_room__who"]


def call(cli, tool, **input):
    if cli == "codex":
        return {"namespace": "mcp__control_room", "tool": tool, "input": input}
    if cli == "gemini":  # It adds this argument to every tool that it shows its model.
        return {"tool": f"mcp_control-room_{tool}", "input": input | {"wait_for_previous": True}}
    return {"tool": f"mcp__control-room__{tool}", "input": input}


def script(cli):
    ask = call(cli, "send", to="operator", text="which colour?", **{"await": "1m"})
    return [rule(r"sender\): ask", ask, call(cli, "inbox"), call(cli, "who"), {"text": "Asked."})]


def test_each_built_in_profile_has_the_tools_and_needs_no_approval(site):
    models = {cli: use(site, script(cli)) for cli, use in USE.items()}
    site.up({cli: {"cli": cli} for cli in USE}, permissions={"deny": DENIED})
    room = psutil.Process(site.call("status")["pid"])
    site.until(lambda: len(servers(room.children(recursive=True))) == len(USE), 60)
    assert not any(map(has_sdk, servers(room.children(recursive=True))))

    site.call("send", to="*", text="ask")
    for cli in USE:
        assert not site.wait_message(from_=cli, body="which colour?")["unverified"]
        site.call("pause", agent=cli)
        site.call("send", to=cli, text=f"teal for {cli}")
        site.call("send", to=cli, text=f"and hurry, {cli}")
        site.call("resume", agent=cli)
    for cli in USE:
        finish(site, cli, "Asked.")
        assert saw(models[cli], f"teal for {cli}")
        assert saw(models[cli], f"and hurry, {cli}")
        assert saw(models[cli], "The MCP server `control-room`")
        assert {(m["status"], m["attempts"]) for m in site.messages(to=cli)} == {("delivered", 1)}
    assert sorted((e["agent"], e["rule"]) for e in site.call("audit")) == [
        ("claude", DENIED[0]),
        ("codex", DENIED[1]),
        ("gemini", DENIED[0]),
    ]
    assert warnings(site) == "[]"
    assert all(map(has_sdk, servers(room.children(recursive=True))))
    assert not has_sdk(room)


def test_claude_code_outside_the_room_joins_a_channel(site):
    """Offline, Claude Code turns channels off and drops what it is sent. Nothing may be lost."""
    steps = call("claude", "inbox"), call("claude", "reply", text="from outside"), {"text": "Sent."}
    model = use_claude(site, [rule("read your mail", *steps)])
    site.up({"Bot": bot(channels=["dev"])})
    server = {"command": "control-room", "args": ["mcp", "--channel", "dev"]}
    argv = [
        str(site.top / "bin" / "claude"),
        f"--mcp-config={json.dumps({'mcpServers': {'control-room': server}})}",
        "--allowedTools=mcp__control-room",
        "--permission-mode=default",
        "--dangerously-load-development-channels=server:control-room",
    ]
    claude = Outer(argv, site.env, site.project)
    site.cleanup.callback(claude.close)
    claude.until("Channels are not currently available")
    claude.until(lambda: [c for c in site.call("status")["clients"] if c["connected"]])

    id = site.call("send", to="#dev", text="anyone there?")["ids"][-1]
    assert "has not confirmed" in site.wait_message(id=id, status="delivering")["reason"]
    claude.send("\x1b[200~read your mail\x1b[201~\r")
    claude.until("Sent.")
    assert saw(model, "anyone there?")
    assert site.messages(id=id)[0]["status"] == "delivered"
    assert site.wait_message(body="from outside", to="Bot")["from"] == "mcp-dev"
