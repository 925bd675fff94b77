"""`/mcp/<channel>`, with the SDK's own client."""

import json
import subprocess

import httpx2
from mcp.client.streamable_http import streamable_http_client

from tests.mcp.clients import Connected
from tests.support.clis import need
from tests.support.pages import blocks
from tests.support.site import bot


def connect(site, *scopes):
    made = site.call("createtoken", scopes=scopes, label="test")
    headers = {"Authorization": f"Bearer {made['token']}"}
    http = httpx2.AsyncClient(headers=headers, timeout=30, trust_env=False)
    url = f"{made['url']}/mcp/dev"
    return Connected(site, streamable_http_client(url, http_client=http)), url


def test_the_tools_are_served_behind_a_token(site):
    site.up({"Bot": bot(channels=["dev"])}, http={})
    reader, url = connect(site, "read")
    assert httpx2.post(url, json={}, timeout=30, trust_env=False).status_code == 401
    assert "reply" in [tool.name for tool in reader.portal.call(reader.sdk.list_tools).tools]
    assert "`write`" in reader.refusal("send", to="Bot", text="no")

    client, _ = connect(site, "read", "write", "decide", "admin")
    assert client.call("who")["you"] == "http-dev"
    first, second = (site.call("send", to="#dev", text=text)["ids"][-1] for text in "ab")
    assert client.call("next-message")["message"]["id"] == first
    client.call("reply", text="done", inReplyTo=first)
    assert site.wait_message(body="done", to="Bot")["unverified"]
    assert [m["id"] for m in client.call("inbox")["messages"]] == [second]
    site.wait_message(id=second, status="delivered")

    # Whatever its token may do elsewhere, here it has to ask.
    releasing = client.start("release", name="Bot")
    request = site.wait_request()
    assert request["agent"] == "http-dev"
    site.call("deny", id=request["id"])
    assert releasing.result(30).is_error

    need("curl")
    _, example = blocks("mcp.md", "sh")
    script = example.replace("localhost:1941/mcp/dev", url)
    said = subprocess.check_output(["sh", "-ec", script], env=site.env, cwd=site.project)
    assert json.loads(json.loads(said)["result"]["content"][0]["text"])["you"] == "http-dev"
