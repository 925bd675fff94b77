"""A running room as the relay's tests see it, and plain clients for its two sockets."""

from __future__ import annotations

import itertools
import json
import socket
import uuid
from pathlib import Path

from control_room.model import Message
from tests.support.site import bot


def quick(**settings):
    """A bot that reports its state, so that no test waits for it to fall quiet."""
    return bot("--osc", **settings)


def unique(name):
    """Paths in /tmp go by an agent's name, and all rooms on the machine share them."""
    return name + uuid.uuid4().hex[:8]


def message(id="a", **fields):
    defaults = {"post": id, "sender": "Alice", "to": "Bob", "body": "text", "created": 0.0}
    return Message(id=id, **defaults | fields)


class Room:
    """Looks through the control socket, which is far quicker than starting a command each time."""

    def __init__(self, site):
        self.site = site
        self._files = itertools.count()

    def up(self, agents, **settings):
        self.site.up(agents, **settings)
        names = {name for name, agent in agents.items() if "--osc" in agent.get("command", ())}
        self.site.until(lambda: all(self.agent(name)["state"] != "starting" for name in names))

    def address(self):
        """The file that a running room publishes, or None."""
        places = (".local/state", "Library/Application Support")
        rooms = (self.site.home / place / "control-room/rooms" for place in places)
        return next((path for folder in rooms for path in folder.glob("*/address.json")), None)

    def call(self, op, **fields):
        with Lines(json.loads(self.address().read_text())["socket"]) as control:
            answer = control.ask(op=op, **fields)
        assert "result" in answer, answer
        return answer["result"]

    def send(self, to, text, **fields):
        return self.call("send", to=to, text=text, **fields)["id"]

    def write(self, name, text, file=None):
        path = self.site.outbox(name) / (file or f"m{next(self._files)}")
        path.write_text(text)
        return path

    def agent(self, name):
        return next((a for a in self.call("status")["agents"] if a["name"] == name), None)

    def messages(self, **fields):
        found = self.call("messages", limit=0)
        return [m for m in found if all(m[key.strip("_")] == want for key, want in fields.items())]

    def message(self, **fields):
        return self.site.until(lambda: self.messages(**fields))[-1]

    def request(self):
        return self.site.until(lambda: self.call("pending"))[0]

    def heard(self, name):
        return "\n".join(self.site.heard(name))

    def hears(self, name, text):
        """The prompt in which a bot is given this text."""
        return self.site.until(lambda: [p for p in self.site.heard(name) if text in p])[0]

    def occupy(self, name):
        """Keep a bot working. Call the result to let it finish."""
        flag = self.site.project / unique("go")
        self.send(name, f"!do until [ -e {flag} ]; do sleep 0.02; done")
        self.site.until(lambda: self.agent(name)["state"] == "working")
        return flag.touch

    def inject(self, name):
        return self.site.cleanup.enter_context(Lines(f"/tmp/relay-pty-{name}.sock"))

    def connect(self, name=None, **hello):
        client = self.site.cleanup.enter_context(Frames(self.socket))
        if name:
            client.send("HELLO", {"agent": name, **hello})
            client.welcome = client.next("WELCOME")["payload"]
        return client

    @property
    def socket(self) -> Path:
        return self.site.project / ".agent-relay" / "relay.sock"


class _Client:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(30)
        self.socket.connect(str(path))
        self.stream = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.stream.close()
        self.socket.close()


class Lines(_Client):
    def send(self, **fields):
        self.socket.sendall(json.dumps(fields).encode() + b"\n")

    def read(self):
        return json.loads(self.stream.readline() or "null")

    def ask(self, **fields):
        self.send(**fields)
        return self.read()


class Frames(_Client):
    def send(self, type, payload=None, **fields):
        id = unique("f")
        data = json.dumps({"v": 1, "type": type, "id": id, "payload": payload or {}, **fields})
        self.socket.sendall(len(data).to_bytes(4) + data.encode())
        return id

    def read(self):
        """None once the room has hung up."""
        return json.loads(self.stream.read(int.from_bytes(self.stream.read(4))) or "null")

    def next(self, type):
        while (frame := self.read()) and frame["type"] != type:
            pass
        assert frame, f"the room hung up before any {type}"
        return frame

    def catch_up(self):
        """Wait until the room has acted on all that was sent. Returns the frames that came."""
        id, frames = self.send("STATUS"), []
        while (frame := self.read())["id"] != id:
            frames.append(frame)
        return [frame for frame in frames if frame["type"] != "PING"]
