r"""What the scripted model servers share. Each takes any key, and keeps its `requests`.

A script is a list of rules. The first whose `match` is found in the newest prompt wins. Its `steps`
are the model's replies: the first answers the prompt, and each later one a tool's result.

    [{"match": r"make (\w+)", "steps": [
        {"text": "On it.", "tool": "Bash", "input": {"command": "touch $1"}},
        {"text": "Done."}]}]

A step has any of `text`; `tool` and `input`; `tools`, a list of several such calls; `delay`, in
seconds; `usage`, counts that replace the usual ones; and `error`, an HTTP status, perhaps with the
answer's `body`. `$1` to `$9` stand for the groups of `match`. Where no rule matches, or its steps
have run out, the reply is "OK".

Each of `requests` has its `time`, `path` and `body`. Once it is being answered, it also has the
text of the `reply`, and the time at which that was `answered`.
"""

from __future__ import annotations

import contextlib
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DEFAULT_STEP = {"text": "OK"}


def expand(value, found):
    """Replace $1..$9 throughout a JSON value."""
    if isinstance(value, dict):
        return {key: expand(item, found) for key, item in value.items()}
    if isinstance(value, list):
        return [expand(item, found) for item in value]
    if isinstance(value, str):
        groups = {f"${n}": text or "" for n, text in enumerate(found.groups(), 1)}
        return re.sub(r"\$[1-9]", lambda ref: groups.get(ref[0], ref[0]), value)
    return value


def calls_of(step):
    return step.get("tools", [step] if "tool" in step else [])


def pieces(text):
    return [text[start : start + 12] for start in range(0, len(text), 12)]


def named(events):
    """As server-sent events, each under the name of its type."""
    return (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


class WholeRequestHandler(BaseHTTPRequestHandler):
    """Reads the `body` first. It ignores a request whose sender died midway, as real servers do."""

    def parse_request(self):
        if not super().parse_request():
            return False
        length = int(self.headers.get("Content-Length", 0))
        self.body = self.rfile.read(length)
        return len(self.body) == length


class Handler(WholeRequestHandler):
    def do_GET(self):
        self.send_error(404)

    do_HEAD = do_GET

    def do_POST(self):
        body = json.loads(self.body)
        self.record = {"time": time.time(), "path": self.path, "body": body}
        self.record.update(reply=None, answered=None)
        self.server.requests.append(self.record)
        with contextlib.suppress(ConnectionError):  # An interrupted turn hangs up.
            self.answer(self.path.partition("?")[0], body)

    def play(self, prompt, replies, stream):
        """Answer with the step that follows so many replies to a prompt."""
        step = self.server.choose_step(self.record, prompt, replies)
        time.sleep(step.get("delay", 0))
        if "error" in step:
            self.send_json(step.get("body", self.failure(step["error"])), step["error"])
        else:
            self.send(200, "text/event-stream", "".join(stream(step)))

    def failure(self, status):
        return {"error": {"message": "scripted failure"}}

    def send_json(self, value, status=200):
        self.send(status, "application/json", json.dumps(value))

    def send(self, status, kind, text):
        self.record.update(reply=text, answered=time.time())
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args):
        pass


class MockServer(ThreadingHTTPServer):
    """As a context manager it serves on 127.0.0.1, from a background thread."""

    handler: type[Handler]

    def __init__(self, rules):
        super().__init__(("127.0.0.1", 0), self.handler)
        self.rules, self.requests = rules, []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def choose_step(self, request, prompt, replies):
        """Return the script's next step. Replace this for a model that keeps state."""
        for rule in self.rules:
            if found := re.search(rule["match"], prompt):
                return expand([*rule["steps"][replies:], DEFAULT_STEP][0], found)
        return DEFAULT_STEP

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
