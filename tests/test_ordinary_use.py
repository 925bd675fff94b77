"""A project that is moved, a reload that fails, and a room that is suspended."""

import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from control_room.room.team.relocation import replace_folder
from tests.support.repository import repository
from tests.support.site import bot


def move(site, name):
    site.project = site.project.rename(site.top / name)


@pytest.mark.parametrize("stop_first", [True, False])
def test_a_room_follows_its_project(site, stop_first):
    repository(site)
    site.up({"Dev": bot("--osc", worktree=True), "Bob": bot("--osc")})
    site.call("pause")
    site.call("send", to="Bob", text="still waiting")
    (tree,) = site.json("worktrees")
    Path(tree["path"], "work.txt").write_text("not committed\n")
    if stop_first:
        site.run("down")
    move(site, "store")
    if not stop_first:
        assert "control-room down" in site.run("up", "-d").stderr
        assert "no longer at" in site.run("status").stdout
        site.run("down")
    assert "comes along" in site.run("up", "-d").stderr
    site.call("resume")
    site.wait_message(body="still waiting", status="delivered")
    assert "not committed" in site.run("diff", "Dev").stdout
    assert site.warnings() == ""

    site.run("down")
    shutil.rmtree(site.project / ".agent-relay")  # As `git clean -x` does.
    site.run("up", "-d")
    assert site.messages(body="still waiting")


def test_a_copy_of_a_project_has_a_room_of_its_own(site):
    site.up({"Bob": bot("--osc")})
    site.call("send", to="Bob", text="the original's")
    site.run("down")
    original, site.project = site.project, site.top / "copy"
    subprocess.run(["cp", "-a", original, site.project], check=True)
    site.run("up", "-d")
    assert site.messages() == []
    site.run("down")
    site.project = original
    site.run("up", "-d")
    assert site.messages(body="the original's")


def test_a_moved_project_keeps_its_room_when_another_takes_its_place(site):
    site.up({"Bob": bot("--osc")})
    site.call("send", to="Bob", text="before the move")
    old = site.project
    move(site, "store")
    old.mkdir()
    shutil.copy(site.project / "agents.yaml", old)
    site.run("down")
    site.run("up", "-d")
    assert site.messages(body="before the move")


def test_only_paths_in_the_moved_folder_change():
    stored = {"cwd": "/a/shop", "deny": ["Read(/a/shop/.env)", "Read(/a/shop2/x)", "/b/a/shop/y"]}
    assert replace_folder(stored, Path("/a/shop"), Path("/a/café")) == {
        "cwd": "/a/café",
        "deny": ["Read(/a/café/.env)", "Read(/a/shop2/x)", "/b/a/shop/y"],
    }


def test_a_reload_that_fails_is_not_remembered_and_the_next_finishes_it(site):
    site.up({"Old": bot("--osc")})
    site.outbox("Ann").symlink_to(site.top)
    site.write({"Ann": bot("--osc"), "Bob": bot("--osc")})
    assert "Ann was not started" in site.run("reload", status=1).stderr
    assert "only in part" in site.warnings()
    site.outbox("Ann").unlink()
    again = site.json("reload")
    assert again["started"] == ["Ann"] and "+  Ann:" in again["diff"]
    assert sorted(agent["name"] for agent in site.call("status")["agents"]) == ["Ann", "Bob"]
    assert site.warnings() == ""
    assert "have not changed" in site.run("reload").stdout


def test_a_reload_names_an_agent_that_did_not_start_and_tries_it_again(site):
    site.up({"Bob": bot("--osc")})
    program = site.top / "late"
    site.write({"Bob": bot("--osc"), "Ann": {"cli": "generic", "command": [str(program)]}})
    assert "Failed: Ann." in site.run("reload").stdout
    program.symlink_to(shutil.which("cat"))
    assert "Restarted: Ann." in site.run("reload").stdout


def test_commands_name_a_suspended_room_and_the_fix(site):
    site.up({"Bob": bot("--osc")})
    room = psutil.Process(site.call("status")["pid"])
    room.suspend()
    try:
        assert f"kill -CONT {room.pid}" in site.run("status", status=1).stderr
        assert f"kill -CONT {room.pid}" in site.run("ls", status=1).stderr
        assert site.run("pending", "--all", status=1).stdout == ""
    finally:
        room.resume()
    assert site.json("status")["pid"] == room.pid
