"""What the scripted OpenAI and Gemini servers share. Rules are those of `mock_anthropic`.

A step with `error` may give the whole answer as `body`.
"""

from __future__ import annotations

import contextlib
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.mock_anthropic import DEFAULT_STEP, expand


def calls_of(step):
    return step.get("tools", [step] if "tool" in step else [])


def pieces(text):
    return [text[start : start + 12] for start in range(0, len(text), 12)]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(404)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.server.requests.append({"time": time.time(), "path": self.path, "body": body})
        with contextlib.suppress(ConnectionError):  # An interrupted turn hangs up.
            self.answer(self.path.partition("?")[0], body)

    def play(self, prompt, replies, stream):
        """Answer with the step that follows so many replies to a prompt."""
        step = DEFAULT_STEP
        for rule in self.server.rules:
            if found := re.search(rule["match"], prompt):
                step = expand([*rule["steps"][replies:], DEFAULT_STEP][0], found)
                break
        time.sleep(step.get("delay", 0))
        if "error" in step:
            self.send_json(step.get("body", {"error": {"message": "scripted"}}), step["error"])
        else:
            self.send(200, "text/event-stream", "".join(stream(step)))

    def send_json(self, value, status=200):
        self.send(status, "application/json", json.dumps(value))

    def send(self, status, kind, text):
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

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
