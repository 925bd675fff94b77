"""`--channel`, with the SDK's client in the part of Claude Code."""

import json

from tests.mcp.clients import connect, servers
from tests.support.site import bot


def test_messages_and_prompts_cross_the_bridge(site):
    rules = {"allow": ["Bash"], "deny": ["Bash(git push *)"]}
    site.up({"Bot": bot(channels=["dev"])}, permissions=rules)
    client = connect(site, "--channel", "#dev")
    experimental = client.sdk.server_capabilities.experimental
    assert set(experimental) == {"claude/channel", "claude/channel/permission"}
    assert "Only `reply` reaches" in client.sdk.instructions
    site.until(lambda: [c for c in site.call("status")["clients"] if c["connected"]])

    id = site.call("send", to="#dev", text="two\nlines", thread="t")["ids"][-1]
    meta = {"id": id, "from": "operator", "channel": "#dev", "thread": "t"}
    assert client.pushed() == {"content": "two\nlines", "meta": meta}
    assert site.messages(id=id)[0]["status"] == "delivering"
    client.call("reply", text="got it")
    assert site.wait_message(body="got it", to="Bot", status="delivered")["thread"] == "t"
    assert site.messages(id=id)[0]["status"] == "delivered"

    # A message that is never confirmed is sent three times, and then its sender is told.
    id = site.call("send", to="mcp-dev", text="ignored")["id"]
    for _ in range(3):
        client.call("release", id=client.pushed()["meta"]["id"])
    assert "never confirmed" in site.wait_message(to="operator", from_="system")["body"]
    assert site.messages(id=id)[0]["status"] == "failed"

    # The rule that allows every command does not allow a preview of one.
    client.prompt("aaaaa", "Bash", '{"command": "ls"}')
    request = site.wait_request()
    assert (request["agent"], request["input"]) == ("mcp-dev", {"command": "ls"})
    outer = site.open("attach")
    outer.until("This is a preview")
    edit = ("--input", '{"command": "pwd"}')
    assert "unedited" in site.run("approve", request["id"], *edit, status=1).stderr
    assert "No rule" in site.run("approve", request["id"], "--rule", "Bash", status=1).stderr
    site.call("approve", id=request["id"])
    assert client.verdict() == ("aaaaa", "allow")

    client.prompt("bbbbb", "Bash", '{"command": "echo cut sho…')
    request = site.wait_request()
    assert request["input"]["preview"] == '{"command": "echo cut sho…'
    site.call("deny", id=request["id"], reason="show me all of it")
    assert client.verdict() == ("bbbbb", "deny")
    reason = client.pushed()
    assert "show me all of it" in reason["content"]
    client.call("done", id=reason["meta"]["id"])

    client.prompt("ccccc", "Bash", json.dumps({"command": "git push origin"}))
    assert client.verdict() == ("ccccc", "deny")
    unconfirmed = client.pushed()["meta"]["id"]

    # It outlives the room, and what it had not confirmed is sent again.
    site.run("down")
    site.run("up", "-d")
    again = client.pushed()["meta"]
    assert (again["id"], again["repeated"]) == (unconfirmed, "true")

    deep = '{"a": ' * 970 + "1" + "}" * 970
    client.prompt("ddddd", "Bash", deep)
    assert site.wait_request()["input"]["preview"] == deep
    (server,) = servers(site.processes())
    server.kill()
    site.until(lambda: not site.call("pending"))
    site.wait_message(id=unconfirmed, status="queued")
    assert site.call("audit")[-1]["decision"] == "withdrawn"
