"""The tools that act on a chat outside the room."""

import json

from tests.mcp.clients import connect
from tests.support.packages import install
from tests.support.site import bot

TRANSPORT = """
import json
from pathlib import Path
import msgspec
from control_room.transports import InboundMessage, Sent, Transport

class Chat(Transport):
    kind = "chat"

    def __init__(self, options):
        self.calls = Path(options["calls"])

    async def start(self, context):
        self.context = context
        for name, chat in (("ann", "1"), ("bob", "2")):
            meta = {"chat_id": chat, "message_id": f"{chat}0", "odd-key": "x"}
            await context.emit(InboundMessage(content=f"I am {name}", sender=name, meta=meta), name)

    async def stop(self):
        self.context = None

    async def note(self, args):
        with self.calls.open("a") as calls:
            print(json.dumps(msgspec.to_builtins(args)), file=calls)
        return Sent(("99",))

    reply = react = edit = send_permission = note

    async def download(self, args):
        async def chunks():
            yield args.file_id.encode()

        return await self.context.stage("note.txt", chunks())
"""


def test_each_answer_goes_to_the_chat_that_asked(site):
    def last():
        return json.loads(calls.read_text().splitlines()[-1])

    install(site, "chat", TRANSPORT, chat="chat:Chat")
    calls = site.top / "calls"
    calls.write_text("{}\n")
    for name in ("plan.txt", ".env"):
        (site.project / name).write_text("text")
    (site.project / "link").symlink_to(".env")
    site.up(
        {"Bot": bot()},
        channels={"phone": {"transport": "chat", "calls": str(calls)}},
        permissions={"deny": ["Read(**/.env)"]},
    )
    client = connect(site, "--channel", "phone")
    ann, bob = sorted((client.pushed()["meta"] for _ in "12"), key=lambda meta: meta["from"])
    assert (ann["from"], ann["chat_id"], ann["odd_key"]) == ("ann@phone", "1", "x")

    assert "Several messages" in client.refusal("reply", text="to whom?")
    for file in (".env", "link"):
        assert "cannot be attached" in client.refusal("reply", files=[file], reply_to=ann["id"])
    assert "no file in" in client.refusal("reply", files=[str(calls)], reply_to=ann["id"])
    assert [m["status"] for m in client.call("pending")] == ["in-flight"] * 2

    assert client.call("reply", text="hi", files=["plan.txt"], reply_to=ann["id"])["sent"] == ["99"]
    assert (last()["meta"]["chat_id"], last()["files"]) == ("1", [str(site.project / "plan.txt")])
    client.call("reply", text="hello", reply_to=bob["message_id"], chat_id="2")
    assert (last()["meta"]["chat_id"], last()["reply_to"]) == ("2", "20")
    assert client.call("pending") == []

    client.call("react", message_id="10", emoji="👍", chat_id="1")
    assert (last()["emoji"], last()["meta"]["chat_id"]) == ("👍", "1")
    client.call("edit_message", message_id="99", text="hello there")
    assert (last()["text"], last()["meta"]["chat_id"]) == ("hello there", "2")
    assert (site.project / client.call("download_attachment", file_id="f1")).read_text() == "f1"
    assert "no transport" in client.refusal("react", message_id="1", emoji="x", channel="general")

    client.prompt("aaaaa", "Bash", '{"command": "ls"}')
    site.until(lambda: "This is a preview" in last().get("description", ""))
