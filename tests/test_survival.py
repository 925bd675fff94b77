"""Windows close, links drop, rooms are killed: the team goes on, or comes back."""

import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
from pathlib import Path

import control_room
from control_room.terminal import processes
from tests.support.site import COMMAND, LINUX, bot, until

# macOS loses sight of a process that has neither its session nor its variables.
NEW_SESSION = "setsid" if LINUX else ""
STUBBORN = (
    f"trap '' HUP TERM; ({NEW_SESSION} env -i TEST_SITE=$TEST_SITE sleep 601 &); "
    "nohup sleep 602 & echo up; while :; do sleep 1; done"
)


def sleeping(site, seconds):
    return [p for p, words in site.commands().items() if words[1:] == [str(seconds)]]


def test_a_closed_window_stops_nothing(site):
    site.write({"Bot": bot()})
    screen = site.open()
    screen.until("Bot idle")
    pid = site.agent("Bot")["pid"]
    screen.close()
    site.run("send", "Bot", "still there?")
    site.wait_message(status="delivered")
    site.open("attach").until("still there?")
    assert site.agent("Bot")["pid"] == pid


def test_a_second_attach_takes_over_even_from_a_frozen_one(site):
    site.write({"Noise": {"command": "while :; do date +%N; done"}, "Bot": bot()})
    first = site.open()
    first.until("Bot idle")
    site.run("send", "Bot", "while frozen")  # Nothing reads the first terminal from here on.
    site.wait_message(status="delivered")
    site.open("attach").until("while frozen")
    assert first.exit_status() == 0
    assert first.restored
    assert "opened in another terminal" in first.text()


def test_a_fault_in_the_screen_detaches_and_the_agents_carry_on(site):
    site.expects_traceback = True
    (site.top / "sitecustomize.py").write_text(
        "import sys\nsys.modules['control_room.ui.dialogs.help'] = None\n"
    )
    site.env["PYTHONPATH"] += f":{site.top}"
    site.write({"Bot": bot()})
    screen = site.open()
    screen.until("Bot idle")
    screen.command("?")
    assert screen.exit_status() == 1
    assert screen.restored
    assert "room.log" in screen.text()
    site.open("attach").until("Bot idle")


def test_a_killed_room_gives_the_terminal_back(site):
    site.write({"Bot": bot()})
    screen = site.open()
    screen.until("Bot idle")
    site.kill_room()
    assert screen.exit_status() == 1
    assert screen.restored
    assert "ended unexpectedly" in screen.text()


def test_a_signal_to_the_client_detaches(site):
    site.write({"Bot": bot()})
    screen = site.open()
    screen.until("Bot idle")
    screen.child.kill(signal.SIGTERM)
    assert screen.exit_status() == 0
    assert screen.restored


def test_the_ssh_agent_is_that_of_the_latest_attach(site):
    site.write({"Bot": bot()})
    connect = "import os,socket; socket.socket(1).connect(os.environ['SSH_AUTH_SOCK'])"
    for login in ("first", "second"):
        with socket.socket(socket.AF_UNIX) as agent:
            agent.bind(str(site.top / login))
            agent.listen()
            agent.settimeout(30)
            site.open(env={"SSH_AUTH_SOCK": str(site.top / login)}).until("detach")
            site.run("send", "Bot", f'!do {sys.executable} -c "{connect}"')
            agent.accept()[0].close()


def test_two_starts_at_once_give_one_room(site):
    site.write({"P": {"command": ["sleep", "603"]}})
    starts = [
        subprocess.Popen([*COMMAND, "up", "-d"], env=site.env, cwd=site.project) for _ in "abc"
    ]
    assert [start.wait(60) for start in starts] == [0, 0, 0]
    assert len(site.json("ls")) == len(sleeping(site, 603)) == 1


def test_closing_a_pane_ends_all_that_it_started_and_nothing_else(site):
    site.up({"Stubborn": {"command": STUBBORN}, "Other": {"command": "(sleep 604 &); sleep 605"}})
    until(lambda: all(sleeping(site, seconds) for seconds in (601, 602, 604)))
    site.run("release", "Stubborn")
    assert not sleeping(site, 601) + sleeping(site, 602)
    assert sleeping(site, 604)


def test_a_parent_is_ended_before_its_child(tmp_path):
    """Or it would see the child end, and run its next command."""
    script = tmp_path / "nest"
    script.write_text(
        "for _ in 1 2 3 4 5 6 7 8; do (:); done\n"  # Spreads the ids, so that no order is luck.
        'if [ "$1" = 0 ]; then echo; exec sleep 600; fi\n'
        'sh "$0" $(($1 - 1))\nexit'
    )
    with subprocess.Popen(
        ["sh", script, "20"], stdout=subprocess.PIPE, start_new_session=True
    ) as top:
        try:
            top.stdout.readline()
            found = processes._find(lambda pid: pid == top.pid, [])
            assert len(found) == 21
            assert [p.ppid() for p in found[1:]] == [p.pid for p in found[:-1]]
        finally:
            os.killpg(top.pid, signal.SIGKILL)


def test_down_leaves_no_process(site):
    site.up({"Stubborn": {"command": STUBBORN}})
    until(lambda: sleeping(site, 601) and sleeping(site, 602))
    site.run("down")
    assert [w for w in site.commands().values() if w and "control_room.daemon" not in w] == []


def test_after_a_kill_there_is_one_copy_of_each_and_no_task_is_repeated(site):
    site.up({"Bot": bot("--osc", task="the task"), "Stubborn": {"command": STUBBORN}})
    site.run("spawn", "Extra", "cat")
    site.wait_message(body="the task", status="delivered")
    site.run("send", "Bot", "!dialog")
    site.wait_state("Bot", "blocked")
    site.run("send", "Bot", "waiting")
    (old,) = until(lambda: sleeping(site, 602))
    site.kill_room()
    site.run("up", "-d")
    site.wait_message(body="waiting", status="delivered")
    assert [agent["name"] for agent in site.call("status")["agents"]] == [
        "Bot",
        "Stubborn",
        "Extra",
    ]
    assert old not in site.processes()
    assert len(until(lambda: sleeping(site, 602))) == 1
    assert sum("the task" in prompt for prompt in site.heard("Bot")) == 1

    site.run("down")
    site.run("up", "-d", "--fresh")
    site.until(lambda: sum("the task" in prompt for prompt in site.heard("Bot")) == 2)


def test_old_messages_and_cut_off_turns_wait_for_one_key(site):
    site.up({"Bot": bot("--osc")})
    site.run("send", "Bot", "long job\n!do test -e again || sleep 600")
    site.wait_state("Bot", "working")
    site.run("send", "Bot", "from yesterday")
    site.run("down")
    (site.project / "again").touch()
    with sqlite3.connect(site.database) as db:
        db.execute("UPDATE messages SET created = created - 86400")
    db.close()
    screen = site.open()
    for text in ("Bot was cut off", "Bot has an old message", "Bot idle"):
        screen.until(text)
    assert len(site.heard("Bot")) == 1
    screen.command("uy")
    screen.until(
        lambda: all(t in str(site.heard("Bot")[1:]) for t in ("from yesterday", "carry on"))
    )
    screen.gone("Unfinished")


def test_an_upgrade_under_a_running_room_offers_a_restart(site):
    package = shutil.copytree(Path(control_room.__file__).parent, site.top / "new/control_room")
    site.env["PYTHONPATH"] = str(package.parent)
    site.up({"Bot": bot("--osc")})
    site.call("pause")
    site.call("send", to="Bot", text="from before")
    (package / "__init__.py").write_text('__version__ = "99.0"\n')
    assert "was upgraded" in site.warnings()
    for answer, version in (("n", control_room.__version__), ("y", "99.0")):
        screen = site.open()
        screen.until("Restart the room now?")
        screen.send(f"{answer}\r")
        screen.until("Bot idle")
        assert site.call("status")["version"] == version
    assert not site.warnings()
    site.call("resume")
    site.wait_message(body="from before", status="delivered")
