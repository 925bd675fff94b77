"""A client of the room's HTTP API, and a server for the example transport."""

import contextlib
import http.client
import json
import socket
import threading
from urllib.parse import urlsplit

from tests.support.site import until

ALL = ("read", "send", "write", "decide", "control", "admin")


def says(channel, text):
    """What makes a bot post to a channel."""
    return f"!do printf 'TO: {channel}\\n\\n{text}' > $AGENT_RELAY_OUTBOX/reply"


def state(site, channel):
    return next(t for t in site.call("status")["transports"] if t["channel"] == channel)


def wait_for(site, channel, wanted):
    site.until(lambda: state(site, channel)["state"] == wanted)


class Api:
    def __init__(self, site, *scopes, name="ann"):
        made = site.call("createtoken", scopes=scopes or ALL, label=name)
        self.site, self.token, self.address = site, made["token"], urlsplit(made["url"]).netloc

    def open(self, method, path, body=None, **headers):
        """A header that is None is left out."""
        headers = {"Authorization": f"Bearer {self.token}", "Connection": "close"} | headers
        given = {name.replace("_", "-"): value for name, value in headers.items() if value}
        connection = http.client.HTTPConnection(self.address, timeout=30)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request(method, path, data, given)
        return connection.getresponse()

    def call(self, method, path, body=None, **headers):
        with self.open(method, path, body, **headers) as response:
            return response.status, json.loads(response.read())

    def ok(self, method, path, body=None):
        status, answer = self.call(method, path, body)
        assert status == 200, answer
        return answer

    def send(self, channel, text, **fields):
        return self.ok("POST", f"/api/channels/{channel}/send", {"text": text, **fields})

    def follow(self, path, **headers):
        response = self.open("GET", path, **headers)
        assert response.status == 200, response.read()
        self.site.cleanup.callback(response.close)
        return Events(response)


class Events:
    def __init__(self, response):
        self.response, self.last = response, None
        assert response.readline() == b": connected\n"

    def __iter__(self):
        fields = {}
        while line := self.response.readline().decode():
            name, _, value = line.rstrip("\n").partition(": ")
            fields[name] = value
            if line == "\n":
                self.last = fields.get("id", self.last)
                if "event" in fields:
                    yield fields["event"], json.loads(fields["data"])
                fields = {}

    def next(self, kind):
        return next(data for event, data in self if event == kind)


class Chat:
    """What the example transport connects to."""

    def __init__(self, path):
        self.path, self.heard, self.client = path, [], None
        self.settings = {"transport": "lines", "socket": str(path)}

    def open(self):
        self.listener = socket.create_server(str(self.path), family=socket.AF_UNIX)
        threading.Thread(target=self._serve, args=[self.listener], daemon=True).start()
        return self

    def close(self):
        self.path.unlink(missing_ok=True)
        for end in filter(None, (self.listener, self.client)):
            with contextlib.suppress(OSError), end:
                end.shutdown(socket.SHUT_RDWR)
        self.client = None

    def say(self, **fields):
        until(lambda: self.client).sendall(json.dumps({"user": "ann", **fields}).encode() + b"\n")

    def next(self, key):
        found = until(lambda: next((said for said in self.heard if key in said), None))
        self.heard.remove(found)
        return found

    def _serve(self, listener):
        with contextlib.suppress(OSError):
            while True:
                self.client, _ = listener.accept()
                with self.client.makefile("rb") as lines:
                    for line in lines:
                        self.heard.append(json.loads(line))
