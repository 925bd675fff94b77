"""Each way in which a link can be wrong gets a message with its fix."""

import json
import shlex
import sys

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
    wait_link(api, "shop", "down")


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
