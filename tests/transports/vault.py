"""A stand-in for a Parachute Vault. It answers as the real one is documented to, errors included.

`newer` is a release that creates on PATCH and strips `#` from tags. `faults` are answered in turn,
before anything is done; `lost` are the methods whose next call takes effect and is then answered
with a 502. `refuses` is a text that no note may have. `trigger` is the name and the webhook of a
trigger for new inbound notes.
"""

import contextlib
import email
import json
import re
import threading
import urllib.request
import uuid
from datetime import UTC, datetime
from http.server import ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote

from tests.support.mock_server import WholeRequestHandler

TOKEN = "vault-token-5f2c9e71"
INBOUND = "#agent/message/inbound"
NOT_FOUND = 404, {"error": "Not found"}
UPLOADS = {"wav", "mp3", "m4a", "ogg", "webm", "png", "jpg", "jpeg", "gif", "webp", "pdf", "mp4"}


def now():
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class StandIn:
    def __init__(self, *, newer=False):
        self.newer, self.down, self.refuses = newer, False, None
        self.notes, self.files, self.attached, self.tags = {}, {}, {}, {}
        self.faults, self.lost, self.calls = [], [], []
        self.trigger = None
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.vault = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def settings(self, **more):
        return {"transport": "vault", "url": self.url, "vault": "default", "token": TOKEN} | more

    def add(self, text, channel="notes", tag=INBOUND, files=None, created=None, **meta):
        """A person writes a note, and then attaches files. Returns it as a trigger sends it."""
        metadata = {"agent": channel, "direction": "inbound", "sender": "ann"} | meta
        body = {"content": text, "path": f"in/{uuid.uuid4()}", "tags": [tag], "metadata": metadata}
        with self._lock:
            _, note = self._create(body | {"createdAt": created})
            sent = note | {"attachments": []}
        for path, data in (files or {}).items():
            self.attach(note, path, data)
        return sent

    def attach(self, note, path, data):
        """A person attaches a file, which fires no trigger and leaves `updatedAt` as it is."""
        with self._lock:
            if data is not None:
                self.files[path] = data
            self._attach(note, {"path": path, "mimeType": "image/png"})

    def tagged(self, tag):
        return [note for note in list(self.notes.values()) if self._spelled(tag) in note["tags"]]

    def _spelled(self, tag):
        return tag.removeprefix("#") if self.newer else tag

    def _fire(self, note, sent):
        """Call the webhook once, and leave on the note the mark of how that went."""
        name, url = self.trigger
        body = json.dumps({"trigger": name, "event": "created", "note": sent}).encode()
        call = urllib.request.Request(url, body, {"Content-Type": "application/json"})
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with self._lock:
            note["metadata"] = note["metadata"] | {f"{name}_pending_at": now()}
        with contextlib.suppress(OSError), opener.open(call, timeout=60), self._lock:
            others = {k: v for k, v in note["metadata"].items() if k != f"{name}_pending_at"}
            note["metadata"] = others | {f"{name}_rendered_at": now()}

    def find(self, key):
        return next((n for n in list(self.notes.values()) if key in (n["id"], n["path"])), None)

    def answer(self, method, target, headers, data):
        with self._lock:
            self.calls.append((method, target))
            if self.down or self.faults:
                return 503 if self.down else self.faults.pop(0), {"error": "Unavailable"}
            if headers.get("Authorization") != f"Bearer {TOKEN}":
                return 401, {"error": "Unauthorized", "message": "Bad token"}
            path, _, query = target.partition("?")
            if not path.startswith("/vault/default/api/"):
                return NOT_FOUND
            path = path.removeprefix("/vault/default/api")
            if path.startswith("/storage/"):
                return self._storage(method, path.removeprefix("/storage/"), headers, data)
            result = self._route(method, path, dict(parse_qsl(query)), json.loads(data or "{}"))
            if self.lost and self.lost[0] == method:
                return 502, {"error": self.lost.pop(0)}
            return result

    def _route(self, method, path, query, body):
        if (method, path) == ("POST", "/notes"):
            return self._create(body)
        if (method, path) == ("GET", "/notes"):
            return 200, self._list(query)
        if method == "PUT" and (tag := re.fullmatch(r"/tags/([^/]+)", path)):
            self.tags[unquote(tag[1])] = body
            return 200, body
        if not (parts := re.fullmatch(r"/notes/([^/]+)(/attachments)?", path)):
            return NOT_FOUND
        if (note := self.find(unquote(parts[1]))) is None:
            creates = self.newer and method == "PATCH" and body.get("if_missing") == "create"
            return (200, self._create(body)[1]) if creates else NOT_FOUND
        if parts[2] and method == "POST":
            return 201, self._attach(note, body)
        if parts[2]:
            return 200, self.attached.get(note["id"], [])
        return self._change(note, body) if method == "PATCH" else (200, note)

    def _list(self, query):
        """Notes are in the order of `createdAt` as text, which is whatever their writers gave."""
        descending = query.get("sort") == "desc"
        found = sorted(self.tagged(query["tag"]), key=lambda n: n["createdAt"], reverse=descending)
        page = found[int(query.get("offset", 0)) :][: int(query.get("limit", 50))]
        if query.get("include_content") == "true":
            return page
        return [{key: note[key] for key in note if key != "content"} for note in page]

    def _create(self, body):
        if body["content"] == self.refuses:
            return 400, {"error": "Not acceptable"}
        if self.find(body["path"]):
            return 409, {"error": "path_conflict"}
        note = {key: body[key] for key in ("content", "path", "tags", "metadata")}
        note |= {"id": uuid.uuid4().hex, "tags": [self._spelled(tag) for tag in note["tags"]]}
        note["createdAt"] = note["updatedAt"] = body.get("createdAt") or now()
        self.notes[note["id"]] = note
        if self.trigger and self._spelled(INBOUND) in note["tags"] and "agent" in note["metadata"]:
            sent = note | {"attachments": []}
            threading.Thread(target=self._fire, args=[note, sent], daemon=True).start()
        return 201, note

    def _change(self, note, body):
        if "if_updated_at" not in body and body.get("force") is not True:
            return 428, {"error": "precondition_required"}
        if body.get("if_updated_at", note["updatedAt"]) != note["updatedAt"]:
            return 409, {"error": "conflict", "current_updated_at": note["updatedAt"]}
        if isinstance(body.get("tags"), list) and not self.newer:
            return 400, {"error": "tags must be {add: [...]}"}
        note |= {"content": body.get("content", note["content"]), "updatedAt": now()}
        note["metadata"] = note["metadata"] | body.get("metadata", {})
        return 200, note

    def _attach(self, note, body):
        file = {"id": uuid.uuid4().hex, "noteId": note["id"], "createdAt": now()}
        file |= {"path": body["path"], "mimeType": body["mimeType"]}
        self.attached.setdefault(note["id"], []).append(file)
        return file

    def _storage(self, method, path, headers, data):
        if (method, path) != ("POST", "upload"):
            found = None if "%2f" in path.lower() else self.files.get(unquote(path))
            return NOT_FOUND if found is None else (200, found)
        form = email.message_from_bytes(
            f"Content-Type: {headers['Content-Type']}\n\n".encode() + data
        )
        (part,) = form.get_payload()
        suffix = part.get_filename().rpartition(".")[2]
        if part.get_param("name", header="Content-Disposition") != "file":
            return 400, {"error": "file is required"}
        if suffix.lower() not in UPLOADS:
            return 400, {"error": f"File type .{suffix} not allowed"}
        path = f"2026-01-01/{uuid.uuid4()}.{suffix}"
        self.files[path] = part.get_payload(decode=True)
        return 201, {
            "path": path,
            "size": len(self.files[path]),
            "mimeType": part.get_content_type(),
        }


class _Handler(WholeRequestHandler):
    def respond(self):
        status, body = self.server.vault.answer(self.command, self.path, self.headers, self.body)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_PUT = respond

    def log_message(self, *args):
        """Quiet."""
