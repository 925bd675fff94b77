"""Each way in which a link can be wrong gets a message with its fix."""

import contextlib
import json
import shlex
import socket
import sys

from tests.support.clis import need
from tests.support.linking import beside, link_of, over_ssh, wait_link
from tests.support.site import bot

HELLO = {
    "frame": "hello",
    "protocol": 1,
    "version": "9",
    "id": "a" * 32,
    "name": "x",
    "folder": "/",
}


def saying(site, name, *frames):
    """An entry of `rooms:` for a stand-in that sends these frames, and then listens."""
    lines = ["", "control-room link follows", *map(json.dumps, frames), ""]
    (site.project / name).write_text("\n".join(lines))
    return {"dir": ".", "command": f"cat {name}; cat >> {name}.heard #"}


def say(connection, *frames):
    connection.sendall("".join(f"{json.dumps(frame)}\n" for frame in frames).encode())


def test_doctor_names_the_fix_for_each_link_and_starts_nothing(site, machine):
    far, stranger = machine("train"), machine("stranger")
    far.write({"Dev": bot()})
    good, unknown = over_ssh(site, far), over_ssh(site, stranger, "new")
    stranger.sshd.known_hosts.write_text("")
    # The first release's commands, like today's, are parsed by click.
    older = shlex.join(
        [sys.executable, "-c", "import click; g = click.Group(); g.command('up')(id); g()"]
    )
    rooms = {
        "good": good,
        "unknown": unknown,
        "missing": good | {"command": "control-rooom"},
        "older": good | {"command": older},
        "nowhere": good | {"dir": "~/no such $(folder)"},
        "empty": good | {"dir": "~"},
        "newer": saying(site, "newer", HELLO | {"protocol": 2}),
    }
    site.write({"Lead": bot()}, rooms=rooms)

    def findings():
        found = site.json("doctor", status=1)
        return {f["cli"].removeprefix("room "): " ".join(f["problems"] + f["notes"]) for f in found}

    said = findings()
    assert said["good"] == "It can be reached, and is not running."
    assert "host key of new is not known. Run `ssh new` once" in said["unknown"]
    assert f"{far.home}/no such $(folder) does not exist" in said["nowhere"]
    assert f"{far.home} has no agents.yaml" in said["empty"]
    assert "has not been agreed to" in said["missing"]
    assert not far.rooms.exists()

    del rooms["good"], rooms["unknown"], rooms["nowhere"], rooms["empty"]
    site.up({"Lead": bot()}, rooms=rooms)
    wait_link(site, "missing", "down", "give its full path as this room's `command`")
    wait_link(site, "older", "down", "too old to be linked")
    wait_link(site, "newer", "down", "Upgrade this one")


def test_a_link_needs_consent_here_and_starts_no_room_that_needs_it_there(site):
    api = beside(site, "api")
    api.up({"Dev": bot()})
    api.run("down")
    api.write({"Dev": bot(), "Extra": bot()})
    site.up({"Lead": bot()})
    site.run("down")
    site.write({"Lead": bot()}, rooms={"api": {"dir": "../api"}})
    assert "the room at ../api is linked as api" in site.run("up", "-d", status=1).stderr
    site.run("up", "-d", "--accept")
    wait_link(site, "api", "down", "need your consent (Extra is new")
    api.run("up", "-d", "--accept")

    site.write({"Lead": bot()}, rooms={"api": {"dir": "../api"}, "again": {"dir": "../api/."}})
    site.run("reload", "--accept")
    site.until(lambda: any("same room as" in r["reason"] for r in site.call("status")["rooms"]))
    site.until(lambda: len(site.call("status")["agents"]) == 3)

    site.write({"Lead": bot()})
    site.run("reload")
    assert link_of(site, "api") is None
    assert [agent["name"] for agent in site.call("status")["agents"]] == ["Lead"]
    api.until(lambda: api.call("status")["rooms"] == [])
    assert "Nobody is called" in api.run("send", "Lead@shop", "Hello", status=1).stderr


def test_a_far_room_can_only_send_data(site):
    item = {"id": "x", "kind": "failure", "agent": "Lead", "title": "t", "text": "", "created": 0}
    item["actions"] = [{"label": "stop", "action": "down"}]
    view = {"frame": "view", "agents": [], "ids": ["x"], "left_out": 0}
    call = {"frame": "call", "id": 1, "action": "down", "fields": {}, "surface": "ui"}
    frames = HELLO, {"frame": "item", "item": item}, view, call
    site.up({"Lead": bot()}, rooms={"bad": saying(site, "frames", *frames)})
    wait_link(site, "bad", "down", "a frame of the kind 'call'")
    (shown,) = (item for item in site.call("inbox") if item["room"])
    assert (shown["id"], shown["agent"]) == ("x@bad", "Lead@bad")
    assert [action["action"] for action in shown["actions"]] == ["inboxdo"]


def test_a_far_room_gains_no_say_by_giving_the_id_of_a_room_that_links_this_one(site):
    to_socket = f"{shlex.quote(need('socat'))} - UNIX-CONNECT:far #"
    with contextlib.ExitStack() as cleanup:
        listener, near = (cleanup.enter_context(socket.socket(socket.AF_UNIX)) for _ in "ab")
        listener.bind(str(site.project / "far"))
        listener.listen()
        site.up({"Lead": bot()}, rooms={"gpu": {"dir": ".", "command": to_socket}})
        near.connect(json.loads(next(site.rooms.glob("*/address.json")).read_text())["socket"])
        near.sendall(b'{"op": "link"}\n')
        near.recv(1)
        say(near, HELLO)
        wait_link(site, "x")

        far = cleanup.enter_context(listener.accept()[0])
        far.sendall(b"control-room link follows\n")
        say(far, HELLO)
        frames = map(json.loads, cleanup.enter_context(far.makefile()))
        token = next(frame["token"] for frame in frames if frame["frame"] == "mail_team")
        team = {"frame": "mail_team", "token": "t", "heard": token, "members": [], "queue_limit": 1}
        mail = {"frame": "mail", "id": "a", "sender": "operator", "to": "Lead", "body": "Work"}
        say(far, team, mail | {"task": "1 Lead"})
        assert "no task" in site.wait_message(status="failed")["reason"]
        assert site.call("tasks") == []
