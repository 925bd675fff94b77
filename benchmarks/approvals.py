"""Measures what the rules cost a tool call, and how quickly a request is shown and released."""

import contextlib
import json
import socket
import statistics
import subprocess
import sys
import time

from benchmarks.hosts import report
from control_room.agents.hooked import GUARD_COMMAND
from control_room.agents.profile import HOOK_COMMAND
from tests.support.site import Site

ROUNDS = 40
# Stands in for Claude Code: it runs each hook that it is told to, in a shell as the CLI does.
CLI = """
import json, socket, subprocess, sys, time
bench = socket.socket(socket.AF_UNIX); bench.connect("bench.sock")
for line in bench.makefile():
    command, event = json.loads(line)
    start = time.monotonic()
    text = json.dumps(event)
    said = subprocess.run(command, shell=True, input=text, capture_output=True, text=True)
    bench.sendall(json.dumps([start, time.monotonic(), said.stdout]).encode() + b"\\n")
"""


def event(name, command):
    return {"hook_event_name": name, "tool_name": "Bash", "tool_input": {"command": command}}


def main():
    with contextlib.closing(Site()) as site, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(site.project / "bench.sock"))
        listener.listen()
        rules = {
            "allow": [f"Bash(tool{n} run *)" for n in range(150)],
            "deny": [f"Bash(tool{n} wipe *)" for n in range(50)],
        }
        site.up({"A": {"cli": "claude", "command": [sys.executable, "-c", CLI]}}, permissions=rules)
        cli = listener.accept()[0]
        answers = cli.makefile()

        def begin(command, event):
            cli.sendall(json.dumps([command, event]).encode() + b"\n")

        def cost(command, event, wanted):
            begin(command, event)
            start, end, said = json.loads(answers.readline())
            assert wanted in said, said
            return (end - start) * 1000

        bare = subprocess.list2cmdline([sys.executable, "-c", "pass"])
        kinds = [
            (bare, {}, ""),
            (HOOK_COMMAND, event("PermissionRequest", "tool149 run x | tool3 run"), '"allow"'),
            (GUARD_COMMAND, event("PreToolUse", "tool49 wipe x"), '"deny"'),
        ]
        rounds = [[cost(*kind) for kind in kinds] for _ in range(ROUNDS)]
        python, allowed, denied = map(statistics.median, zip(*rounds, strict=True))
        report("A hook that 1 of 200 rules allows", allowed, "ms", ("python -c pass", python, 2))
        report("A hook that 1 of 200 rules denies", denied, "ms", ("python -c pass", python, 2))

        screen, shown, released = site.open(), [], []
        screen.until("Nothing needs you")
        for n in range(ROUNDS // 2):
            screen.idle(0.5)
            begin(HOOK_COMMAND, event("PermissionRequest", f"make part{n}."))
            screen.until(f"$ make part{n}.")
            shown.append((time.time() - site.call("pending")[0]["created"]) * 1000)
            screen.command("a")
            screen.idle(0.1)
            pressed = time.monotonic()
            screen.send("y")
            _, end, said = json.loads(answers.readline())
            assert '"allow"' in said, said
            released.append((end - pressed) * 1000)
        for label, times in (
            ("Request to card shown", shown),
            ("Key to hook ended", released),
        ):
            report(label, statistics.median(times), "ms", ("the limit", 50, 1))
