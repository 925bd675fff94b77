"""A user's machine in miniature: a home, a project folder, and the installed command."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import psutil
import yaml

from tests.support.outer import Outer

SUPPORT = Path(__file__).parent
COMMAND = [str(Path(sys.executable).with_name("control-room"))]
LINUX = sys.platform == "linux"


def bot(*flags, **settings):
    """The settings of a generic agent that runs `bot.py`."""
    return {
        "cli": "generic",
        "command": [sys.executable, str(SUPPORT / "bot.py"), *flags],
    } | settings


def until(condition, timeout=30, explain=lambda: ""):
    """Wait for a condition, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"the condition never held\n{explain()}")
        time.sleep(0.05)
    return value


def _alive(process):
    with contextlib.suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


class Site:
    def __init__(self, name="shop"):
        # Short, since sockets live below it.
        self.top = Path(tempfile.mkdtemp(prefix="cr", dir="/tmp")).resolve()
        self.home, self.project = self.top / "home", self.top / name
        for folder in (self.home, self.project, self.top / "run", self.top / "tmp"):
            folder.mkdir(mode=0o700)
        self.env = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.home),
            # Where they are on Linux anyway, so that the tests find them on macOS too.
            "XDG_CONFIG_HOME": str(self.home / ".config"),
            "XDG_DATA_HOME": str(self.home / ".local/share"),
            "XDG_STATE_HOME": str(self.home / ".local/state"),
            "XDG_RUNTIME_DIR": str(self.top / "run"),
            "TMPDIR": str(self.top / "tmp"),
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
            "LANG": "C.UTF-8" if LINUX else "en_US.UTF-8",
            "SHELL": "/bin/sh",
            "TEST_SITE": uuid.uuid4().hex,
            # The code under test is this checkout's, even if another one is installed.
            "PYTHONPATH": str(SUPPORT.parents[1]),
        }
        self.rooms = self.home / ".local/state/control-room/rooms"
        self.cleanup = contextlib.ExitStack()
        self.command = COMMAND

    # Setting up

    def write(self, agents, **settings):
        text = yaml.safe_dump({"agents": agents, **settings}, sort_keys=False)
        (self.project / "agents.yaml").write_text(text)

    def up(self, agents, **settings):
        self.write(agents, **settings)
        self.run("up", "-d")

    def open(self, *args, cols=200, rows=50, env=None, **options):
        """Run the command on a terminal."""
        outer = Outer(
            [*self.command, *args], self.env | (env or {}), self.project, cols, rows, **options
        )
        self.cleanup.callback(outer.close)
        return outer

    # Commands

    def run(self, *args, status=0, input=None, env=None):
        done = subprocess.run(
            [*self.command, *args],
            env=self.env | (env or {}),
            cwd=self.project,
            input=input or "",
            capture_output=True,
            text=True,
            timeout=90,
        )
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def call(self, op, **fields):
        """What a command would ask the room, without the cost of starting one."""
        addresses = self._addresses()
        here = [a for a in addresses if a["config"] == str(self.project / "agents.yaml")]
        (address,) = here or addresses
        with socket.socket(socket.AF_UNIX) as room, room.makefile("rb") as lines:
            room.connect(address["socket"])
            room.sendall(json.dumps({"op": op, **fields}).encode() + b"\n")
            answer = json.loads(lines.readline())
        assert "result" in answer, answer
        return answer["result"]

    def _addresses(self):
        found = self.rooms.glob("*/address.json")
        return [json.loads(path.read_text()) for path in found]

    def agent(self, name):
        return next(agent for agent in self.call("status")["agents"] if agent["name"] == name)

    def screen(self, name):
        return self.call("screen", agent=name, history=True)

    def messages(self, **fields):
        found = self.call("messages", limit=0)
        return [m for m in found if all(m[key.strip("_")] == want for key, want in fields.items())]

    @property
    def database(self):
        (path,) = self.rooms.glob("*/room.db")
        return path

    def warnings(self):
        return "\n".join(self.call("status")["warnings"])

    def outbox(self, name):
        return self.project / ".agent-relay" / "outbox" / name

    def heard(self, name):
        """What a bot has taken as prompts."""
        path = self.project / f"{name}.heard"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [json.loads(line) for line in lines]

    # Waiting

    def until(self, condition, timeout=30):
        return until(condition, timeout, self.describe)

    def wait_state(self, name, state):
        self.until(lambda: self.agent(name)["state"] == state)

    def wait_screen(self, name, text):
        self.until(lambda: text in self.screen(name))

    def wait_message(self, **fields):
        return self.until(lambda: self.messages(**fields))[-1]

    def wait_request(self):
        return self.until(lambda: self.call("pending"))[0]

    def describe(self):
        status = self.run("status", "--json", status=None).stdout
        agents = json.loads(status)["agents"] if status else []
        parts = [status, self.run("messages", status=None).stdout, self.log()]
        return "\n".join(parts + [f"--- {a['name']}\n{self.screen(a['name'])}" for a in agents])

    def log(self):
        return "".join(path.read_text() for path in self.rooms.glob("*/room.log"))

    # Ending

    def processes(self):
        """Everything alive that was started from here."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                env = process.environ()  # macOS hides that of its own programs.
                hidden_here = not env and not LINUX and self.top in Path(process.cwd()).parents
                if hidden_here or env.get("TEST_SITE") == self.env["TEST_SITE"]:
                    found.append(process)
        return found

    def commands(self):
        """The words of each process that is alive. One may end while it is being read."""
        found = {}
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                found[process] = process.cmdline()
        return found

    def running(self, *words):
        """The processes whose command holds all these words."""
        return [process for process, has in self.commands().items() if set(words) <= set(has)]

    def kill_room(self):
        room = psutil.Process(self.call("status")["pid"])
        room.kill()
        until(lambda: room not in self.processes())

    def stop_rooms(self):
        for room in self._addresses():
            with contextlib.suppress(psutil.Error):
                if (process := psutil.Process(room["pid"])) in self.processes():
                    process.terminate()  # As `down` does, which has its own tests.
                    until(lambda process=process: not _alive(process))

    def close(self):
        """Returns the log and whatever outlived its room, which is then killed."""
        self.stop_rooms()
        self.cleanup.close()
        with contextlib.suppress(TimeoutError):
            until(lambda: not self.processes(), 5)
        left = []
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                left.append(process.cmdline())
                process.kill()
        log = self.log()
        shutil.rmtree(self.top, ignore_errors=True)
        return log, left
