import asyncio
import contextlib
import http.client
import json
import re
import socket

import pytest
from aiohttp import web

from control_room.transports import sse
from tests.support.packages import install
from tests.support.pages import DOCS
from tests.support.site import bot
from tests.transports.support import ALL, Api, wait_for

SIGN_IN = """
from control_room.transports import Grant, Route
from control_room.transports.http_ui import HttpUi

class Page(HttpUi):
    async def start(self, context):
        self.context = context
        await super().start(context)

    def routes(self):
        pause = Route("POST", "/page/pause", self.pause, "decide")
        return [pause, Route("GET", "/page", self.count, None)]

    async def authenticate(self, request):
        if request.cookies.get("pass") == "good":
            return Grant(id="cookie", name="ann", scopes=("read", "decide"))

    async def pause(self, call):
        await self.context.operator(call.caller).pause()
        return {}

    async def count(self, call):
        await self.context.state.set("visits", await self.context.state.get("visits", 0) + 1)
        return await self.context.state.get("visits")
"""


def documented_routes():
    """By scope, from the manual's tables. The streams' table has no column for it."""
    found = {}
    rows = r"(?m)^\| `(GET|POST|DELETE) (.*?)` \|(?: (\w+) \|)?"
    for method, paths, scope in re.findall(rows, (DOCS / "http.md").read_text()):
        if scope != "none" and "vault" not in paths:  # Only a vault's channel has that one.
            routes = found.setdefault(scope or "read", [])
            routes += [f"{method} {path}" for path in paths.split("`, `")]
    return found


def page(site):
    site.up({"Bot": bot("--osc", channels=["web"])}, channels={"web": {"transport": "http-ui"}})
    wait_for(site, "web", "up")
    return Api(site)


def test_who_may_call_what(site):
    api = page(site)
    assert api.call("GET", "/health", Authorization=None) == (200, {"status": "ok"})
    documented = documented_routes()
    assert set(documented) == set(ALL)
    for scope, routes in documented.items():
        others = Api(site, *(set(ALL) - {scope}))
        for route in routes:
            for header in (None, "Bearer crt_wrong", f"Basic {api.token}"):
                assert api.call(*route.split(), Authorization=header)[0] == 401, route
            assert others.call(*route.split())[1]["error"] == "insufficient_scope", route
    assert api.call("GET", f"/api/status?token={api.token}", Authorization=None)[0] == 401
    assert [api.call("GET", path)[0] for path in ("/nothing", "/api/reply")] == [404, 405]
    assert api.call("GET", "/health", Host="site.example")[0] == 403
    assert api.call("GET", "/api/status", Origin="http://site.example")[0] == 403
    assert api.call("GET", "/api/status", Origin=f"http://{api.address}")[0] == 200

    bodies = [b"{", b"[" * 9999, [], {}, {"text": " "}, {"text": 1}, {"text": "x", "to": "Nobody"}]
    assert {api.call("POST", "/api/channels/web/send", body)[0] for body in bodies} == {400}
    assert api.call("POST", "/api/channels/web/send", {"text": "x" * (5 << 20)})[0] == 413
    for path, body, words in [
        ("reply", {"channel": "webb", "text": "x"}, "Did you mean web?"),
        ("reply", {"channel": "general", "text": "x"}, "has no transport"),
        ("reply", {"channel": "web", "files": ["../home"]}, "is no file in"),
        ("react", {"channel": "web", "message_id": "1", "emoji": "x"}, "cannot react"),
        ("channels", {"name": "n", "transport": "vault"}, "needs `token`"),
        ("channels", {"name": "web", "transport": "http-ui"}, "in the room's file"),
    ]:
        status, error = api.call("POST", f"/api/{path}", body)
        assert status == 400 and words in error["message"]

    site.call("send", to="Bot", text="!do control-room token create --scope read")
    site.wait_screen("Bot", "Only the operator")
    api.token = site.json("token", "create", "--scope", "read", "--name", "viewer")["token"]
    events = api.follow(f"/ui/events?channel=web&token={api.token}", Authorization=None)
    site.run("token", "revoke", "viewer")
    with contextlib.suppress(ConnectionError, http.client.IncompleteRead):
        assert list(events) == []
    assert api.call("GET", "/api/status")[0] == 401
    kept = b"".join(path.read_bytes() for path in site.home.rglob("room.*"))
    assert b"viewer" in kept and api.token.encode() not in kept


def test_streams_replay_and_a_bridge_gets_its_verdict(site):
    api = page(site)

    def reply(text):
        return api.ok("POST", "/api/reply", {"channel": "web", "text": text})["sent"][0]

    id = reply("before anybody listened")
    events = api.follow("/ui/events?channel=web")
    assert events.next("reply")["id"] == id
    events.response.close()
    api.ok("POST", "/api/edit", {"channel": "web", "message_id": id, "text": "edited"})
    reply("missed")
    again = api.follow("/ui/events?channel=web", Last_Event_ID=events.last)
    assert (again.next("edit")["text"], again.next("reply")["text"]) == ("edited", "missed")
    assert api.follow("/ui/events?channel=web", Last_Event_ID="other-1").next("reset") == {}

    bridge = api.follow("/events?channel=web")
    api.send("web", "hello")
    said = bridge.next("message")
    assert (said["content"], said["source"], said["meta"]["source"]) == ("hello", *["http-ui"] * 2)
    history = api.ok("GET", "/api/channels/web/messages")["messages"]
    assert [m["direction"] for m in history] == ["outbound", "outbound", "inbound"]

    prompt = {"channel": "web", "request_id": "abcde", "tool_name": "Bash"}
    prompt["input_preview"] = json.dumps({"command": "ls"})
    (id,) = api.ok("POST", "/api/permission", prompt)["sent"]
    assert api.follow("/ui/events?channel=web").next("permission")["input"] == {"command": "ls"}
    for edit, words in [("input", "unedited"), ("updatedInput", "unknown field")]:
        answer = {"behavior": "allow", edit: {"command": "pwd"}}
        assert words in api.call("POST", f"/api/requests/{id}", answer)[1]["message"]
    with pytest.raises(AssertionError, match="No rule can cover"):
        site.call("approve", id=id, always=True)
    api.ok("POST", f"/api/requests/{id}", {"behavior": "deny", "reason": "no"})
    assert bridge.next("permission_verdict") == {"request_id": "abcde", "behavior": "deny"}
    assert api.call("POST", f"/api/requests/{id}", {"behavior": "allow"})[0] == 409
    for depth in (101, 970):  # A preview is JSON inside a string, which has the same limit.
        deep = '{"a": ' * depth + "1" + "}" * depth
        api.ok(
            "POST", "/api/permission", prompt | {"request_id": str(depth), "input_preview": deep}
        )
        assert api.ok("GET", "/api/requests")["requests"][-1]["input"]["input_preview"] == deep

    api.ok("POST", "/api/channels", {"name": "more", "transport": "http-ui"})
    before = site.agent("Bot")["pid"]
    api.ok("POST", "/api/agents/Bot/restart")
    assert site.agent("Bot")["pid"] != before
    site.run("down")
    assert again.next("close") == {}
    site.run("up", "-d")
    wait_for(site, "more", "up")
    added = api.follow("/ui/events?channel=more")
    api.ok("DELETE", "/api/channels/more")
    assert added.next("close") == {}
    assert [c["name"] for c in api.ok("GET", "/api/channels")["channels"]] == ["general", "web"]


def test_a_transport_brings_its_own_routes_and_sign_in(site):
    install(site, "page", SIGN_IN, page="page:Page")
    site.up({"Bot": bot("--osc")}, channels={"p": {"transport": "page"}}, http={})
    wait_for(site, "p", "up")
    api = Api(site)
    cookie = {"Authorization": None, "Cookie": "pass=good"}
    assert [api.call("GET", "/page", Authorization=None)[1] for _ in range(2)] == [1, 2]
    assert api.call("GET", "/api/status", **cookie)[0] == 200
    assert api.call("GET", "/api/status", **cookie | {"Cookie": "pass=bad"})[0] == 401
    assert api.call("POST", "/page/pause", **cookie)[0] == 403
    assert api.call("POST", "/page/pause", **cookie, Origin=f"http://{api.address}")[0] == 200
    assert site.call("status")["paused"] == ["*"]


@pytest.mark.timeout(30)
def test_a_subscriber_that_stops_reading_is_dropped(monkeypatch):
    monkeypatch.setattr(sse, "WRITE_WAIT", 0.1)

    async def scene():
        stream, loop = sse.Stream(), asyncio.get_running_loop()
        await (runner := web.ServerRunner(web.Server(stream.serve))).setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        with socket.create_connection(runner.addresses[0]) as stuck:
            stuck.setblocking(False)
            await loop.sock_sendall(stuck, b"GET / HTTP/1.1\r\nHost: x\r\n\r\n")
            await loop.sock_recv(stuck, 1)
            assert stream.subscribers == 1
            while stream.subscribers:
                stream.publish("reply", "x" * 200_000)
                await asyncio.sleep(0.001)
                assert stream._bytes <= sse.MOST_BYTES
        await runner.cleanup()

    asyncio.run(scene())
