"""Rooms that link each other, on this machine and through a real sshd."""

import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.asking import ask
from tests.support.linking import beside, cut, cuttable, link_of, over_ssh, wait_link
from tests.support.site import bot


def test_a_link_over_ssh_starts_the_room_and_outlasts_a_cut_but_not_a_stop(site, machine):
    far = machine("it's far")
    far.write({"Dev": bot()})
    entry = over_ssh(site, far) | {"command": "printf 'Welcome\\n{no line end'; control-room"}
    site.up({"Lead": bot()}, rooms={"gpu": entry})
    first = wait_link(site, "gpu")
    assert not wait_link(far, "shop")["linked"]

    far.sshd.cut()
    site.until(lambda: far.sshd.log.read_text().count("Accepted publickey") > 1)
    assert wait_link(site, "gpu")["id"] == first["id"]

    far.run("down")
    wait_link(site, "gpu", "down", "is not running")
    site.run("reload")
    assert wait_link(site, "gpu")["id"] == first["id"]

    wait_link(far, "shop")
    site.run("down")
    far.until(lambda: link_of(far, "shop") is None)
    far.call("send", to="Lead@shop", text="Later.")
    assert "Linked from shop: stopped. Mail for it waits" in far.run("status").stdout


def test_rooms_on_one_machine_link_each_other_and_one_outlives_the_other(site):
    api = beside(site, "api")
    api.write({"Dev": bot()}, rooms={"front": {"dir": "../shop"}})
    site.up({"Lead": bot()}, rooms={"api": {"dir": "../api"}, "me": {"dir": "."}})
    wait_link(site, "api")
    wait_link(api, "front")
    wait_link(site, "me", "down", "this very room")
    site.until(lambda: [room["name"] for room in api.call("status")["rooms"]] == ["front"])

    pid = api.call("status")["pid"]
    site.run("down")
    wait_link(api, "front", "down", "is not running")
    assert api.call("status")["pid"] == pid
    assert link_of(api, "shop") is None


def test_mail_between_rooms_that_link_each_other_needs_only_one_link(site):
    api = beside(site, "api")
    api.write({"Dev": bot("--osc")}, rooms={"front": {"dir": "../shop"}})
    site.up({"Lead": bot("--osc")}, rooms={"api": cuttable(site, api)})
    wait_link(site, "api")
    wait_link(api, "front")
    with cut(site, "api"):
        site.call("send", to="Dev@api", text="There.")
        api.call("send", to="Lead@front", text="And back.")
        site.until(lambda: "There." in str(api.heard("Dev")))
        site.until(lambda: "And back." in str(site.heard("Lead")))
        site.call("addtask", title="Later", owner="Dev@api")
        site.wait_message(to="Dev@api", status="queued", reason="the link to api is down")
    site.until(lambda: "Later" in str(api.heard("Dev")))


def test_an_answer_in_the_far_room_ends_no_chain_here(site):
    api = beside(site, "api")
    api.up({"Dev": bot("--osc")})
    site.up({"Lead": bot("--osc")}, rooms={"api": {"dir": "../api"}})
    (site.outbox("Lead") / "a").write_text("TO: Dev@api\n\nPing")
    site.wait_message(body="Ping", status="delivered")
    ask(api, "Bash", {"command": "make"}, "Dev")
    site.wait_request()
    api.call("approve", id=api.wait_request()["id"])
    site.until(lambda: not site.call("pending"))
    (api.outbox("Dev") / "a").write_text("TO: Lead@shop\n\nPong")
    assert site.wait_message(body="Pong")["hops"] == 2


def test_no_room_is_started_for_a_room_that_has_left(site):
    site.write({"Lead": bot()})
    argv = [*site.command, "serve-link", site.project]
    assert subprocess.run(argv, env=site.env, stdin=subprocess.DEVNULL).returncode == 1
    assert not site.rooms.exists()


def test_up_starts_a_room_whose_last_process_ends_while_it_is_asked(site):
    site.up({"Lead": bot()})
    site.kill_room()
    path = Path(json.loads(next(site.rooms.glob("*/address.json")).read_text())["socket"])
    path.unlink()
    with ThreadPoolExecutor() as pool, socket.socket(socket.AF_UNIX) as dying:
        dying.bind(str(path))
        dying.listen()
        up = pool.submit(site.run, "up", "-d")
        with dying.accept()[0]:
            path.unlink()
    assert "is running" in up.result().stdout
    assert site.agent("Lead")
