"""Writes `release.json` and `release.sql` by running a release.

From the repository's top, with the release checked out in the folder RELEASE:

    PYTHONPATH=RELEASE python tests/compatibility/record.py

The release's own test support is used, and its operations and events are read from its modules.
"""

import json
from pathlib import Path

import names
import stored
from control_room.events import Event

from control_room.server import control
from tests.headless.support import fake
from tests.relay.support import Room
from tests.support.mock_telegram import EVE, GROUP, MockTelegram
from tests.support.repository import repository
from tests.support.site import SUPPORT, Site
from tests.transports.support import Api, says, wait_for
from tests.transports.vault import StandIn


def use_outboxes(room):
    site = room.site
    room.write("OldLead", f"KIND: spawn\nNAME: OldKid\nCLI: {site.project}/worker\n\nFirst task.")
    room.call("approve", id=room.request()["id"])
    room.hears("OldKid", "First task.")
    room.send("OldPeer", """!do control-room ask Bash '{"command": "make lint"}'""")
    room.call("approve", id=room.request()["id"], always=True, rules=["Bash(make lint)"])
    room.write("OldLead", "KIND: continuity\nACTION: save\n\nCurrent task: the parser")
    room.write("OldLead", "TO: system\n\nthanks")
    room.write("OldLead", "TO: system\n\nthanks again")
    room.write("OldLead", "TO: OldHeadless\n\nsay ok")
    room.message(from_="OldHeadless")
    room.write("OldPeer", "TO: OldLead\n\nto be edited")
    held = room.message(body="to be edited")["id"]
    room.call("message", action="edit", id=held, value="edited")
    room.call("message", action="redirect", id=held, value="OldKid")


def use_sockets(room):
    client, shadow = room.connect("Ext"), room.connect("Shade")
    shadow.send("SHADOW_BIND", {"primaryAgent": "OldPeer"})
    shadow.catch_up()
    data = {"_correlationId": "r1", "attachments": [{"filePath": "a.png"}]}
    payload = {"kind": "action", "body": "a request", "data": data}
    client.send("SEND", payload, to="OldPeer", topic="t", payload_meta={"importance": 80})
    room.hears("OldPeer", "a request")
    shadow.next("DELIVER")
    shadow.close()
    room.write("OldPeer", "TO: Ext\nAWAIT: 1h\n\nan answer and a question")
    asked = client.next("DELIVER")
    correlation = asked["payload_meta"]["sync"]["correlationId"]
    ack = {"ack_id": asked["id"], "seq": 1, "correlationId": correlation, "response": "yes"}
    client.send("ACK", ack)
    post = {"channel": "#general", "body": "hi", "mentions": ["OldLead"], "attachments": ["b"]}
    client.send("CHANNEL_MESSAGE", post)
    room.message(body="hi", to="OldHeadless", status="delivered")
    client.catch_up()
    client.close()
    room.inject("OldPeer").ask(type="inject", id="i1", body="injected", **{"from": "OldKid"})
    room.hears("OldPeer", "injected")
    room.send("@users", "to the people")


def use_transports(room, telegram):
    api = Api(room.site)
    telegram.say("let me in", EVE)
    telegram.say("from a group", chat=GROUP)
    room.hears("OldLead", "from a group")
    telegram.say("", document=telegram.upload(b"text", file_name="a.txt", mime_type="text/plain"))
    room.hears("OldLead", "a.txt")
    telegram.say(says("#phone", "a reply"))
    telegram.wait("a reply")
    api.call("POST", "/api/reply", {"channel": "notes", "text": "a file", "files": ["app.py"]})
    api.call("POST", "/api/reply", {"channel": "phone", "text": "a file", "files": ["app.py"]})
    api.ok("POST", "/api/channels", {"name": "page", "transport": "http-ui"})
    api.send("phone", "for one member", to="OldLead", key="k1", reply_to="page")
    room.hears("OldLead", "for one member")
    room.hears("OldLead", "a note")
    code = room.call("web", origin="")["url"].rpartition("/")[2]
    origin = f"http://{api.address}"
    api.call("POST", "/web/sign-in", {"code": code}, Authorization=None, Origin=origin)
    room.call("web", origin=origin)


def leave_mail(room):
    site = room.site
    room.call("budget", limits={"dollars": 50})
    screen = site.open()
    screen.until("detach")
    screen.command(" ")
    screen.command("d")
    screen.exit_status()
    room.write("OldPeer", "TO: OldLead\n\nheld for review")
    room.message(body="held for review")
    room.write("OldLead", "TO: OldPeer\nAWAIT: 1h\n\nstill awaited")
    room.hears("OldPeer", "still awaited")
    room.call("pause", agent="OldPaused")
    room.send("OldPaused", "held by a pause")
    room.send("Ext", "waits for a client")


def record_database(site, telegram, vault):
    room = Room(site)
    repository(site)
    site.up({"OldGone": {"command": ["cat"], "worktree": True}})
    site.run("down")
    stored.write_team(site, telegram, vault, fake(site))
    vault.add("a note")
    site.run("up", "-d", "--accept")
    wait_for(site, "phone", "up")
    use_outboxes(room)
    use_sockets(room)
    use_transports(room, telegram)
    leave_mail(room)
    site.run("down")
    stored.DUMP.write_text(stored.dump(site, vault).replace(str(SUPPORT.parent), "{TESTS}"))


def record_names(site):
    site.up({"Idle": {"command": ["cat"]}})
    operations = control.operations._OPERATIONS.items()
    found = {
        "commands": names.commands(),
        "settings": names.settings(),
        "transports": names.transport_api(),
        "events": names.event_fields(Event),
        "tools": names.mcp_tools(site),
        "operations": {
            name: list(kind.__struct_encode_fields__)
            for name, kind in operations
            if not name.startswith("_")
        },
    }
    sections = []
    for section, rows in found.items():
        lines = ",\n".join(f"    {json.dumps(key)}: {json.dumps(rows[key])}" for key in rows)
        sections.append(f'  "{section}": {{\n{lines}\n  }}')
    Path(__file__).with_name("release.json").write_text("{\n" + ",\n".join(sections) + "\n}\n")


def main():
    first, second, vault = Site(), Site(), StandIn()
    try:
        record_names(first)
        with MockTelegram() as telegram:
            record_database(second, telegram, vault)
    finally:
        first.close()
        second.close()
        vault.close()


if __name__ == "__main__":
    main()
