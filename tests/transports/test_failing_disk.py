"""While the database cannot be written, no way in acknowledges anything, and each says why."""

import resource
import sys

import psutil
import pytest

from tests.support.mock_telegram import BOB
from tests.support.site import bot
from tests.transports.support import Api, wait_for

WHY = "Free some space"


@pytest.mark.skipif(sys.platform != "linux", reason="it sets another process's limit")
def test_every_way_in_refuses_and_then_recovers(site, telegram, vault):
    def tool(name, **arguments):
        return site.call("tool", guest="Ext", pulls=True, tool=name, arguments=arguments)["value"]

    channels = {"phone": telegram.settings(), "notes": vault.settings()}
    site.up({"Bot": bot("--osc", channels=list(channels))}, channels=channels, http={})
    for channel in channels:
        wait_for(site, channel, "up")
    api, sign_in = Api(site), {"code": site.call("web")["url"].rpartition("/")[2]}
    prompt = {"channel": "general", "request_id": "1", "tool_name": "Bash"}
    (id,) = api.ok("POST", "/api/permission", prompt)["sent"]
    card = telegram.wait(id)
    telegram.say("/start", BOB)
    site.call("pair", code=telegram.wait("pairing code", BOB).text.split()[-1])
    bobs = telegram.wait(id, BOB)
    tool("who")
    mail = site.call("send", to="Ext", text="for Ext")["id"]
    vault.down = True
    site.call("send", to="#notes", text="accepted before")
    wait_for(site, "notes", "down")
    room = psutil.Process(site.call("status")["pid"])
    room.rlimit(psutil.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))

    vault.down = False
    site.until(lambda: WHY in site.warnings())  # The reply that waited has been tried.
    site.until(lambda: api.call("POST", "/api/vault/inbound", {})[0] == 400)  # It runs again.
    for path, body in [
        ("/api/channels/general/send", {"text": "refused"}),
        ("/api/reply", {"channel": "phone", "text": "refused"}),
        ("/api/permission", prompt | {"request_id": "2"}),
        (f"/api/requests/{id}", {"behavior": "allow"}),
        ("/api/channels", {"name": "more", "transport": "http-ui"}),
        ("/api/vault/inbound", {"note": vault.add("from the vault")}),
        ("/web/sign-in", sign_in),
    ]:
        status, error = api.call("POST", path, body)
        assert (status, error["error"], WHY in error["message"]) == (500, "store_failed", True), (
            path
        )
    api.send("notes", "kept by the vault")
    for name, arguments in [("next-message", {}), ("send", {"to": "Bot", "text": "refused"})]:
        with pytest.raises(AssertionError, match=WHY):
            tool(name, **arguments)
    with pytest.raises(AssertionError, match="The change holds"):
        site.call("unpair", which=str(BOB))
    assert "may not" in telegram.toast(telegram.press(bobs, data=f"allow:{id}", user=BOB))
    assert "database" in telegram.toast(telegram.press(card, "Allow"))
    telegram.say("/status")
    said = telegram.say("from the phone")
    assert WHY in telegram.wait("Not passed on yet").text
    assert said.fields in telegram.updates

    room.rlimit(psutil.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    late = ["from the phone", "from the vault", "kept by the vault"]
    site.until(lambda: all(site.messages(body=body) for body in late))
    telegram.settle()
    site.wait_message(to="#notes", body="accepted before", status="delivered")
    assert [len(site.messages(body=body)) for body in (*late, "refused")] == [1, 1, 1, 0]
    assert [len(telegram.shown(text)) for text in ("Room shop", "Not passed on", id)] == [1, 1, 1]
    assert tool("next-message")["message"] == {"id": mail, "from": "operator", "text": "for Ext"}
    assert api.ok("POST", "/web/sign-in", sign_in)["key"]
    assert [request["id"] for request in site.call("pending")] == [id]
    assert telegram.toast(telegram.press(card, "Allow")) == "Approved."
