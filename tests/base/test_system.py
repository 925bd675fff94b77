"""A room that has to do without what macOS lacks. On Linux, those things are taken away."""

import os
import sys
import time

import pytest

from tests.support.site import bot

WITHOUT = """
import sys

if "control_room.daemon" in sys.orig_argv:
    import resource

    import psutil

    from control_room.base import system

    resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    system.CAN_MARK = False
    system.adopt_orphans = lambda: None
    system.has_writer = lambda fd: None
    has_variable = system.has_variable
    system.has_variable = lambda pid, *variable: (
        psutil.Process(pid).name() not in ("sh", "sleep") and has_variable(pid, *variable)
    )
"""
DETACH = (
    "import os, sys; os.fork() and sys.exit(); os.setsid(); os.execvp(sys.argv[1], sys.argv[1:])"
)


@pytest.fixture
def mac(site):
    (site.top / "sitecustomize.py").write_text(WITHOUT)
    site.env["PYTHONPATH"] += f"{os.pathsep}{site.top}"
    support = site.home / "Library/Application Support"
    site.env |= {f"XDG_{kind}_HOME": str(support) for kind in ("STATE", "CONFIG", "DATA")}
    site.rooms = support / "control-room/rooms"
    return site


def sleeping(site):
    return sorted(words[1] for words in site.commands().values() if words[:1] == ["sleep"])


def test_a_process_that_lost_its_parent_still_belongs_to_its_pane(mac):
    mac.up(
        {
            "Bot": bot("--osc"),
            "Gone": {"command": "trap '' HUP; (sleep 601 &)"},
            "Stays": {"command": "trap '' HUP; (sleep 602 &); exec cat"},
        }
    )
    mac.wait_state("Gone", "exited")
    mac.until(lambda: sleeping(mac) == ["601", "602"])
    mac.call("release", agent="Gone")
    assert sleeping(mac) == ["602"]

    said = mac.project / "said"
    detached = f"{sys.executable} -c '{DETACH}' control-room down 2> said"
    mac.call("send", to="Bot", text=f"!do ulimit -n > files; {detached}")
    mac.until(lambda: said.exists() and "Only the operator" in said.read_text())
    assert mac.call("audit", agent="Bot")
    assert (mac.project / "files").read_text() == "1024\n"


def test_a_file_is_sent_once_it_has_been_left_alone(mac):
    mac.up({"Bot": bot("--osc")})
    with (mac.outbox("Bot") / "letter").open("w") as file:
        print("TO: operator\n\nstill open", file=file, flush=True)
        written = os.fstat(file.fileno()).st_mtime
        mac.wait_message(body="still open")
        assert time.time() - written >= 0.5
    (mac.outbox("Bot") / "letter").write_text("TO: operator\n\nlast words")
    mac.call("release", agent="Bot")
    assert mac.messages(body="last words")
