"""What every transport must do. To add one, give it a backend here."""

import asyncio

import pytest

from control_room.transports import ChannelConfigError, ReactArgs, Refused, registry
from tests.support.asking import ask
from tests.support.site import bot
from tests.transports.support import Api, says, state


class Page:
    options, shows_requests = {}, True

    def __init__(self, fixtures):
        self.settings = {"transport": "http-ui"}

    def connect(self, api):
        self.api, self.events = api, api.follow("/ui/events?channel=out")

    def say(self, text, key):
        self.api.send("out", text, key=key)

    def reply(self):
        return self.events.next("reply")["text"]

    def prompt(self):
        prompt = self.events.next("permission")
        return prompt["request_id"], prompt["agent"], prompt["input"]

    def allow(self, id):
        self.api.ok("POST", f"/api/requests/{id}", {"behavior": "allow"})

    def settled(self):
        return self.events.next("permission_settled")["behavior"]


class Notes:
    options, shows_requests = {"token": "t"}, False

    def __init__(self, fixtures):
        self.vault, self.notes, self.read = fixtures("vault"), {}, 0
        self.settings = self.vault.settings()

    def connect(self, api):
        self.api = api

    def say(self, text, key):
        self.notes[key] = self.notes.get(key) or self.vault.add(text, "out")
        self.api.ok("POST", "/api/vault/inbound", {"note": self.notes[key]})

    def reply(self):
        new = self.api.site.until(lambda: self.vault.tagged("#agent/message/outbound")[self.read :])
        self.read += 1
        return new[0]["content"]


class Lines:
    options, shows_requests = {"socket": "s"}, True

    def __init__(self, fixtures):
        self.chat = fixtures("chat")
        self.settings = self.chat.settings

    def connect(self, api):
        """The room has connected to us."""

    def say(self, text, key):
        self.chat.say(id=key, chat="7", text=text)

    def reply(self):
        return self.chat.next("text")["text"]

    def prompt(self):
        prompt = self.chat.next("request")
        return prompt["request"], prompt["agent"], prompt["input"]

    def allow(self, id):
        self.chat.say(request=id, allow=True)

    def settled(self):
        return self.chat.next("settled")["behavior"]


class Phone:
    options, shows_requests = {"token": "1:t", "api_url": "http://127.0.0.1:9"}, True

    def __init__(self, fixtures):
        self.telegram, self.said, self.read = fixtures("telegram"), {}, 0
        self.settings = self.telegram.settings()

    def connect(self, api):
        self.until = api.site.until

    def say(self, text, key):
        if key in self.said:
            self.telegram.replay(self.said[key])
        else:
            self.said[key] = self.telegram.say(text).fields

    def reply(self):
        new = self.until(lambda: self.telegram.shown(": ")[self.read :])
        self.read += 1
        return new[0].text.partition(": ")[2]

    def prompt(self):
        self.card = self.telegram.wait("Request")
        head, command = self.telegram.shown()[-2].file[2].decode().strip().split("\n\n$ ")
        return head.split()[2].rstrip(":"), head.split()[3], {"command": command}

    def allow(self, id):
        self.telegram.press(self.card, "Allow")

    def settled(self):
        self.until(lambda: not self.card.buttons)
        return "allow" if "Approved" in self.card.text else "deny"


BACKENDS = {"http-ui": Page, "telegram": Phone, "vault": Notes, "lines": Lines}
every_transport = pytest.mark.parametrize("kind", dict.fromkeys([*registry.BUILT_IN, *BACKENDS]))


@every_transport
def test_the_object_alone(kind, example, monkeypatch):
    monkeypatch.syspath_prepend(example)
    options = BACKENDS[kind].options
    with pytest.raises(ChannelConfigError, match="colour is unknown"):
        registry.create(kind, options | {"colour": "red"})
    transport = registry.create(kind, options)
    assert transport.kind == kind
    assert all(map(transport.offers, ("start", "stop", "reply")))
    assert transport.offers("send_permission") == BACKENDS[kind].shows_requests
    for _ in range(2):
        asyncio.run(transport.stop())
    if not transport.offers("react"):
        with pytest.raises(Refused, match="cannot react"):
            asyncio.run(transport.react(ReactArgs(channel="c", message_id="1", emoji="x")))


@every_transport
def test_in_a_room(kind, site, request):
    backend = BACKENDS[kind](request.getfixturevalue)
    site.up({"Bot": bot("--osc", channels=["out"])}, channels={"out": backend.settings}, http={})
    site.until(lambda: state(site, "out")["state"] == "up")
    backend.connect(Api(site))

    for text, key in [("é \x1b[31mone", "1"), ("é one", "1"), (says("#out", "two"), "2")]:
        backend.say(text, key)
    assert backend.reply() == "two"
    first, _ = site.heard("Bot")
    assert first.startswith("Relay message from ann@out [") and "not sender): é one" in first
    site.wait_message(from_="Bot", to="#out", status="delivered")

    site.call("pause")
    site.call("send", to="#out", text="three")
    assert site.messages(to="#out", body="three")[0]["status"] == "held"
    site.call("resume")
    assert backend.reply() == "three"

    if backend.shows_requests:
        whole = {"command": "echo " + "x" * 5000}
        file = ask(site, "Bash", whole)
        id, agent, shown = backend.prompt()
        assert (agent, shown) == ("Bot", whole)
        backend.allow(id)
        assert backend.settled() == "allow"
        site.until(file.exists)
        assert site.call("audit")[-1]["surface"].endswith(": ann")
