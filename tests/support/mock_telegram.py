"""A strict stand-in for Telegram's Bot API, and the phones of the people who write to the bot.

    with MockTelegram() as telegram:
        site.up(agents, channels={"phone": telegram.settings()})
        card = telegram.wait(request_id)
        query = telegram.press(card, "Allow")    # Returns at once.
        telegram.toast(query)                    # What the press was answered with.
        site.until(lambda: not card.buttons)     # A message follows its edits.

A call that the documentation forbids gets Telegram's error. It is also kept in `violations`, and
fails the `with` block, since a transport could swallow the error.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import math
import threading
import time
from dataclasses import dataclass, field
from email import message_from_bytes, policy
from http.server import ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote

from tests.support.mock_server import WholeRequestHandler
from tests.support.site import until

TOKEN = "7000001:AAH-stand-in_s3cret-of-the-test-bot"
BOT = {"id": 7000001, "is_bot": True, "first_name": "Room", "username": "room_bot"}
ANN, BOB, EVE, GROUP = 1001, 1002, 1666, -100500
NAMES = {ANN: "ann", BOB: "bob", EVE: "eve"}
REACTIONS = "👍👎❤🔥🎉🤔👀👌"
UNASKED = ("message", "edited_message", "callback_query")
"""The kinds of update that a bot gets without naming them in `allowed_updates`."""


class Failure(Exception):
    def __init__(self, status, description, **parameters):
        self.body = {"ok": False, "error_code": status, "description": description}
        if parameters:
            self.body["parameters"] = parameters


class Violation(Failure):
    def __init__(self, description):
        super().__init__(400, f"Bad Request: {description}")


@dataclass(eq=False)
class Message:
    id: int
    chat: int
    sender: dict
    text: str = ""
    buttons: dict = field(default_factory=dict)
    """Each label's callback data."""
    fields: dict = field(default_factory=dict)
    """The call that wrote it last."""
    file: tuple | None = None
    """Its kind, name and bytes."""
    reaction: str | None = None
    topic: int | None = None
    """The forum topic that it is in."""
    extras: dict = field(default_factory=dict)
    """What a person's message has besides its text, such as a photo. Each edit repeats it."""
    date: int = field(default_factory=lambda: int(time.time()))

    def wire(self):
        chat = {"id": self.chat, "type": "private" if self.chat > 0 else "supergroup"}
        wire = {"message_id": self.id, "date": self.date, "chat": chat, "from": self.sender}
        if self.topic:
            wire |= {"message_thread_id": self.topic, "is_topic_message": True}
        return wire | ({"text": self.text} if self.text else {}) | self.extras


def units(text):
    return len(text.encode("utf-16-le")) // 2


def person(id):
    return {"id": id, "is_bot": False, "first_name": "A", "username": NAMES.get(id, f"u{id}")}


class Handler(WholeRequestHandler):
    def do_GET(self):
        path = unquote(self.path).removeprefix(f"/file/bot{TOKEN}/files/")
        data = self.server.files.get(path)
        self.answer(*((200, data) if data else (404, b'{"ok": false, "description": "Not Found"}')))

    def do_POST(self):
        token, _, method = unquote(self.path).removeprefix("/bot").partition("/")
        fields = self.fields(self.body)
        # Under the lock, so that what a person does about a call cannot overtake its answer.
        with self.server._changed:
            try:
                status, body = 200, {"ok": True, "result": self.server.call(token, method, fields)}
            except Failure as failure:
                status, body = failure.body["error_code"], failure.body
            if status:  # Else the connection just ends.
                self.answer(status, json.dumps(body).encode())

    def fields(self, data):
        kind = self.headers.get("Content-Type", "")
        if not kind.startswith("multipart/"):
            return dict(parse_qsl(data.decode()))
        form = message_from_bytes(f"Content-Type: {kind}\n\n".encode() + data, policy=policy.HTTP)
        found = {}
        for part in form.iter_parts():
            value, name = part.get_payload(decode=True), part.get_filename()
            key = part.get_param("name", header="content-disposition")
            found[key] = (name, value) if name else value.decode()
        return found

    def answer(self, status, data):
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *args):
        pass


class BotApi(ThreadingHTTPServer):
    """The bot's side. Each `api_` method runs under the lock."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.messages, self.updates, self.calls, self.violations = [], [], [], []
        self.files, self.toasts = {}, {}
        self.chats = {ANN}
        """Where the bot may write: a person has to write to it first."""
        self.topics = {}
        """The message that began each forum topic, by its chat and id."""
        self.migrated = {}
        """The supergroup that each upgraded group has become."""
        self.webhook = self.down = False
        self.per_second = None
        """How many messages a chat takes in a second, if that is limited."""
        self.next_update = 500
        self._changed = threading.Condition()
        self._ids = itertools.count(1)
        self._faults, self._sent, self._quiet_until = [], [], {}
        self._kinds, self._poller = UNASKED, None

    def call(self, token, method, fields):
        with self._changed:
            self.calls.append((method, fields))
            if self.down:
                raise Failure(502, "Bad Gateway")
            if token != TOKEN:
                raise Failure(401, "Unauthorized")
            try:
                self._throttle(method, fields)
                if not hasattr(self, f"api_{method}"):
                    raise Violation("there is no such method")
                return getattr(self, f"api_{method}")(fields)
            except Violation as violation:
                self.violations.append((method, violation.body["description"]))
                raise

    def _throttle(self, method, fields):
        now, where, wait = time.monotonic(), fields.get("chat_id", method), None
        if now < self._quiet_until.get(where, 0):
            raise Violation("retry_after was ignored")
        if fault := next((f for f in self._faults if f["method"] == method), None):
            fault["skip"] -= 1
            if fault["skip"] < 0:
                self._faults.remove(fault)
                if not (wait := fault["retry_after"]):
                    raise Failure(fault["status"], fault["description"])
        if self.per_second and method.startswith("send") and not wait:
            recent = [at for chat, at in self._sent if chat == where and at > now - 1]
            if len(recent) >= self.per_second:
                wait = math.ceil(recent[0] + 1 - now)
            else:
                self._sent.append((where, now))
        if wait:
            self._quiet_until[where] = now + wait
            raise Failure(429, f"Too Many Requests: retry after {wait}", retry_after=wait)

    def api_getMe(self, fields):
        return BOT

    def api_getUpdates(self, fields):
        if self.webhook:
            raise Failure(409, "Conflict: can't use getUpdates method while webhook is active")
        if "allowed_updates" in fields:
            self._kinds = json.loads(fields["allowed_updates"]) or UNASKED
        self.updates = [u for u in self.updates if u["update_id"] >= int(fields.get("offset", 0))]
        self._poller = me = object()
        self._changed.notify_all()
        self._changed.wait_for(
            lambda: self.updates or self.down or self._poller is not me,
            float(fields.get("timeout", 0)),
        )
        if self.down:
            raise Failure(502, "Bad Gateway")
        if self._poller is not me:
            raise Failure(409, "Conflict: terminated by other getUpdates request")
        return self.updates[: int(fields.get("limit", 100))]

    def api_sendMessage(self, fields):
        return self._post(fields, text=self._text(fields), buttons=self._buttons(fields))

    def api_sendDocument(self, fields):
        return self._upload(fields, "document", 50_000_000)

    def api_sendVoice(self, fields):
        return self._upload(fields, "voice", 50_000_000)

    def api_sendPhoto(self, fields):
        if not fields["photo"][1].startswith((b"\x89PNG", b"\xff\xd8", b"GIF8", b"RIFF")):
            raise Failure(400, "Bad Request: IMAGE_PROCESS_FAILED")
        return self._upload(fields, "photo", 10_000_000)

    def api_editMessageText(self, fields):
        message, new = self._find(fields), (self._text(fields), self._buttons(fields))
        if message.sender is not BOT or message.file:
            raise Failure(400, "Bad Request: message can't be edited")
        if new == (message.text, message.buttons):
            raise Failure(400, "Bad Request: message is not modified")
        message.text, message.buttons, message.fields = *new, fields
        return message.wire()

    def api_editMessageReplyMarkup(self, fields):
        message = self._find(fields)
        return self.api_editMessageText(fields | {"text": message.text})

    def api_answerCallbackQuery(self, fields):
        query, text = fields["callback_query_id"], fields.get("text", "")
        if units(text) > 200:
            raise Violation("MESSAGE_TOO_LONG")
        if self.toasts.get(query, "") is not None:
            raise Failure(400, "Bad Request: query is too old or query ID is invalid")
        self.toasts[query] = text
        return True

    def api_setMessageReaction(self, fields):
        (reaction,) = json.loads(fields["reaction"])
        if reaction.get("emoji") not in list(REACTIONS):
            raise Failure(400, "Bad Request: REACTION_INVALID")
        self._find(fields).reaction = reaction["emoji"]
        return True

    def api_getFile(self, fields):
        if (id := fields["file_id"]) not in self.files:
            raise Failure(400, "Bad Request: invalid file_id")
        if (size := len(self.files[id])) > 20_000_000:
            raise Failure(400, "Bad Request: file is too big")
        return {"file_id": id, "file_unique_id": id, "file_size": size, "file_path": f"files/{id}"}

    def _text(self, fields):
        text = fields.get("text", "")
        if not text.strip():
            raise Violation("message text is empty")
        if units(text) > 4096:
            raise Violation("message is too long")
        if "parse_mode" in fields:
            raise Violation("the stand-in reads no markup, and text from agents must be none")
        for entity in json.loads(fields.get("entities", "[]")):
            if entity["length"] < 1 or entity["offset"] + entity["length"] > units(text):
                raise Violation("an entity lies outside the text")
        return text.strip()

    def _buttons(self, fields):
        rows = json.loads(fields.get("reply_markup", "{}")).get("inline_keyboard", [])
        buttons = [button for row in rows for button in row]
        if len(buttons) > 100 or any(len(row) > 8 for row in rows):
            raise Violation("reply markup is too long")
        if not all(b["text"] and 1 <= len(b["callback_data"].encode()) <= 64 for b in buttons):
            raise Violation("BUTTON_DATA_INVALID")
        return {button["text"]: button["callback_data"] for button in buttons}

    def _upload(self, fields, kind, most):
        name, data = fields[kind]
        if len(data) > most or units(fields.get("caption", "")) > 1024:
            raise Violation("the file or its caption is too long")
        if not data:
            raise Failure(400, "Bad Request: file must be non-empty")
        return self._post(fields, text=fields.get("caption", ""), file=(kind, name, data))

    def _post(self, fields, **content):
        if (chat := int(fields["chat_id"])) not in self.chats:
            raise Failure(403, "Forbidden: bot can't initiate conversation with a user")
        if chat in self.migrated:
            upgraded = "Bad Request: group chat was upgraded to a supergroup chat"
            raise Failure(400, upgraded, migrate_to_chat_id=self.migrated[chat])
        topic = int(fields.get("message_thread_id", 0)) or None
        if topic and (chat, topic) not in self.topics:
            raise Failure(400, "Bad Request: message thread not found")
        quote = json.loads(fields.get("reply_parameters", "{}"))
        if quote and not quote.get("allow_sending_without_reply"):
            self._find({"chat_id": chat} | quote)
        self.messages.append(
            message := Message(next(self._ids), chat, BOT, fields=fields, topic=topic, **content)
        )
        return message.wire()

    def _find(self, fields):
        wanted = int(fields["chat_id"]), int(fields["message_id"])
        for message in self.messages:
            if (message.chat, message.id) == wanted:
                return message
        raise Failure(400, "Bad Request: message not found")

    def _push(self, kind, value):
        with self._changed:
            update = {"update_id": self.next_update, kind: value}
            if kind in self._kinds:
                self.next_update += 1
                self.replay(update)
            return update

    def replay(self, *updates):
        """Offer updates, as Telegram does again if their confirmation never reached it."""
        with self._changed:
            self.updates = [*self.updates, *updates]
            self._changed.notify_all()


class MockTelegram(BotApi):
    """The people's side, and the faults."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, kind, *error):
        self.outage(True)
        self.shutdown()
        self.server_close()
        assert kind or not self.violations, self.violations

    def settings(self, **more):
        known = {"token": TOKEN, "api_url": self.url, "allow_from": [ANN]}
        return {"transport": "telegram"} | known | more

    # What people do

    def say(self, text, user=ANN, chat=None, reply_to=None, topic=None, **more):
        """Write to the bot, and return the message. Its `fields` are its update.

        In a topic, a message that replies to nothing quotes the topic's first message. Elsewhere
        in a group, a reply has a `message_thread_id` that no message can be sent to.
        """
        message = Message(next(self._ids), chat or user, person(user), text, topic=topic)
        self.chats.add(message.chat)
        self.messages.append(message)
        if topic:
            reply_to = reply_to or self.topics[chat, topic]
        elif reply_to and message.chat < 0:
            more["message_thread_id"] = reply_to.id
        message.extras = more | ({"reply_to_message": reply_to.wire()} if reply_to else {})
        message.fields = self._push("message", message.wire())
        return message

    def open_topic(self, chat, user=ANN):
        """Begin a forum topic, and return its id."""
        created = {"forum_topic_created": {"name": "A topic", "icon_color": 7322096}}
        id = next(self._ids)
        self.topics[chat, id] = Message(id, chat, person(user), topic=id, extras=created)
        return id

    def migrate(self, group, supergroup):
        """Upgrade a group, which gives it another id."""
        self.migrated[group] = supergroup
        self.chats.add(supergroup)

    def upload(self, data, **about):
        """A file's description, for `say("", document=...)` or `say("", photo=[...])`."""
        self.files[id := f"file{next(self._ids)}"] = data
        return {"file_id": id, "file_unique_id": id, "file_size": len(data)} | about

    def edit(self, message, text=None, **more):
        """Report an edit. Telegram also reports one with no change, as after some reactions."""
        message.text = message.text if text is None else text
        message.extras |= more
        self._push("edited_message", message.wire() | {"edit_date": int(time.time())})

    def react(self, message, emoji, user=ANN):
        where = {key: message.wire()[key] for key in ("chat", "message_id", "date")}
        change = {"old_reaction": [], "new_reaction": [{"type": "emoji", "emoji": emoji}]}
        self._push("message_reaction", where | change | {"user": person(user)})

    def press(self, message, label=None, user=ANN, data=None):
        """With `data`, it is a button that the phone still shows though the message has lost it."""
        self.toasts[id := f"query{next(self._ids)}"] = None
        query = {"id": id, "from": person(user), "chat_instance": "1", "message": message.wire()}
        self._push("callback_query", query | {"data": data or message.buttons[label]})
        return id

    # What they see

    def toast(self, query):
        until(lambda: self.toasts[query] is not None)
        return self.toasts[query]

    def shown(self, text="", chat=ANN):
        """The bot's messages in a chat that hold the text."""
        return [m for m in self.messages if m.sender is BOT and m.chat == chat and text in m.text]

    def wait(self, text, chat=ANN):
        """The latest of them that is no file, once there is one."""
        return until(
            lambda: [message for message in self.shown(text, chat) if not message.file],
            explain=lambda: "\n---\n".join(message.text[:400] for message in self.messages),
        )[-1]

    def settle(self):
        """Wait until the bot has confirmed every update."""
        until(lambda: not self.updates)

    # Faults

    def fail(self, method, status=500, description="Internal Error", retry_after=None, skip=0):
        """Fail one call, after `skip` others. With the status 0 the connection is cut."""
        fault = {"status": status, "description": description, "retry_after": retry_after}
        self._faults.append(fault | {"method": method, "skip": skip})

    def outage(self, down):
        with self._changed:
            self.down = down
            self._changed.notify_all()

    def rival(self):
        """Another program polls with the same token, which ends the call that was waiting."""
        self.call(TOKEN, "getUpdates", {})
