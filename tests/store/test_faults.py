"""Disks fill, folders go and files rot. Each is said clearly, and nothing is lost or made up."""

import json
import os
import resource
import shutil
import sqlite3
import sys

import psutil
import pytest

from tests.support.asking import ask
from tests.support.site import bot


def stored(site, query):
    db = sqlite3.connect(site.database)
    try:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        return db.execute(query).fetchall()
    finally:
        db.close()


def write(site, name, to, body):
    (file := site.outbox(name) / "note").write_text(f"TO: {to}\n\n{body}")
    return file


@pytest.mark.skipif(sys.platform != "linux", reason="it sets another process's limit")
def test_a_full_disk_refuses_what_is_new_and_keeps_what_was_accepted(site):
    site.up({"Ann": bot("--osc"), "Bob": bot("--osc")})
    site.call("pause", agent="Bob")
    site.call("send", to="Bob", text="accepted before")
    dropped = site.call("send", to="Bob", text="dropped meanwhile")["id"]
    answer = ask(site, "Bash", {"command": "ls"}, "Ann")
    request = site.wait_request()
    room = psutil.Process(site.call("status")["pid"])
    room.rlimit(psutil.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))

    assert "Free some space" in site.run("send", "Bob", "refused", status=1).stderr
    for op, fields in {
        "approve": {"id": request["id"]},
        "spawn": {"agent": "Cy", "cli": "cat"},
    }.items():
        with pytest.raises(AssertionError, match="Free some space"):
            site.call(op, **fields)
    with pytest.raises(AssertionError, match="Free some space"):
        site.call("message", action="drop", id=dropped)
    with pytest.raises(AssertionError, match="The change holds"):
        site.call("resume")
    write(site, "Ann", "Bob", "written meanwhile")
    site.wait_message(body="accepted before", status="queued")
    assert "Free some space" in site.warnings()
    assert site.call("pending") == [request]
    assert not answer.exists()
    assert not site.heard("Bob")

    room.rlimit(psutil.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    site.call("approve", id=request["id"])
    site.until(answer.exists)
    assert json.loads(answer.read_text())["behavior"] == "allow"
    site.wait_message(body="written meanwhile", status="delivered")
    site.until(lambda: not site.warnings())
    heard = "\n".join(site.heard("Bob"))
    assert [heard.count(word) for word in ("before", "meanwhile", "refused", "RETRY")] == [
        1,
        1,
        0,
        0,
    ]
    site.kill_room()
    assert stored(site, "SELECT body, status FROM messages WHERE \"to\" = 'Bob'") == [
        ("accepted before", "delivered"),
        ("dropped meanwhile", "dropped"),
        ("written meanwhile", "delivered"),
    ]


@pytest.mark.skipif(sys.platform != "linux" and os.geteuid() == 0, reason="root ignores modes")
def test_read_only_folders_are_named_with_the_fix(site):
    if os.geteuid() == 0:
        site.command = ["setpriv", "--bounding-set=-dac_override", *site.command]
    site.write({"Ann": bot("--osc")})
    site.project.chmod(0o500)
    assert "must exist and be writable" in site.run("up", "-d", status=1).stderr
    site.project.chmod(0o700)
    site.database.parent.chmod(0o500)
    assert "writable for you" in site.run("up", "-d", status=1).stderr
    site.database.parent.chmod(0o700)

    site.run("up", "-d")
    with (site.outbox("Ann") / "note").open("w") as file:
        site.outbox("Ann").chmod(0o500)
        file.write("TO: operator\n\nstuck")
    site.until(lambda: "Ann's outbox is not being sent" in site.warnings())
    assert not site.messages()
    site.outbox("Ann").chmod(0o700)
    site.wait_message(body="stuck")
    site.until(lambda: not site.warnings())

    site.run("down")
    site.database.parent.chmod(0o500)
    assert "stuck" in site.run("history", "export").stdout
    site.database.parent.chmod(0o700)


def test_deleted_folders_lose_nothing(site):
    site.up({"Ann": bot("--osc", cwd=str(site.home))})
    site.call("send", to="Ann", text="first")
    site.wait_message(status="delivered")
    site.wait_state("Ann", "idle")
    config, away = (site.project / "agents.yaml").read_text(), site.home
    shutil.rmtree(site.project)
    site.until(lambda: "The agents cannot send files" in site.warnings())
    assert not site.project.exists()
    site.project.mkdir()
    (site.project / "agents.yaml").write_text(config)
    site.until(lambda: not site.warnings())
    write(site, "Ann", "operator", "second")
    site.wait_message(body="second")

    shutil.rmtree(site.rooms)
    site.run("send", "Ann", "third")
    site.until(site._addresses)
    site.until(lambda: "has been written back" in site.warnings())
    site.until(lambda: "third" in (away / "Ann.heard").read_text())
    site.run("down")
    assert stored(site, "SELECT body FROM messages") == [("first",), ("second",), ("third",)]


def test_a_damaged_or_newer_database_is_refused_and_left_alone(site):
    site.up({"Ann": {"command": "touch ran"}})
    site.until((site.project / "ran").exists)
    site.run("down")
    (site.project / "ran").unlink()
    sound = site.database.read_bytes()
    for content, said in (
        (b"\xff" * 100 + sound[100:], "It is damaged"),
        (sound[:4096] + b"\xff" * (len(sound) - 4096), "It is damaged"),
        (sound[:60] + (99).to_bytes(4) + sound[64:], "newer Control Room"),
    ):
        site.database.write_bytes(content)
        assert said in site.run("up", "-d", status=1).stderr
        assert site.database.read_bytes() == content
    assert "newer Control Room" in site.run("history", "export", status=1).stderr
    assert not (site.project / "ran").exists()
