"""Measures how long large but permitted work keeps a room from answering, and its memory after."""

import contextlib
import json
import os
import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks.history import fill
from benchmarks.hosts import report
from tests.support.site import Site, bot

MESSAGES = int(os.environ.get("MESSAGES", 200_000))
CARD = 5 << 20
LIMIT = ("the limit", 250, 1)
# Asks as a hook does, since a command's arguments cannot hold megabytes.
ASK = """
import os, socket, sys
room = socket.socket(socket.AF_UNIX); room.connect(os.environ["CONTROL_ROOM_SOCKET"])
room.sendall(open(sys.argv[1], "rb").read()); room.makefile("rb").readline()
"""


class Watch:
    """Times two probes during some work: a call that needs only the loop, and a stored send."""

    def __init__(self, site):
        self._site = site
        self._room = psutil.Process(site.call("status")["pid"])

    def _cpu(self):
        used = self._room.cpu_times()
        return used.user + used.system

    def _longest(self, done, pause, op, **fields):
        """Return the longest wait for an answer, and the most CPU the room used in one, in ms."""
        wall = cpu = 0
        while not done.wait(pause):
            began, used = time.perf_counter(), self._cpu()
            self._site.call(op, **fields)
            wall, cpu = max(wall, time.perf_counter() - began), max(cpu, self._cpu() - used)
        return wall * 1000, cpu * 1000

    @contextlib.contextmanager
    def during(self, label):
        done, began, used = threading.Event(), time.perf_counter(), self._cpu()
        with ThreadPoolExecutor() as pool:
            probes = {
                "the loop": pool.submit(self._longest, done, 0.02, "rules"),
                "a send": pool.submit(self._longest, done, 0.1, "send", to="operator", text="hi"),
            }
            try:
                yield
                time.sleep(0.3)
            finally:
                done.set()
        print(
            f"{label}: {time.perf_counter() - began:.1f} s, {self._cpu() - used:.1f} s of the "
            f"room's CPU, {self._room.memory_info().rss / 1e6:.0f} MB afterwards"
        )
        for name, probe in probes.items():
            wall, cpu = probe.result()
            report(f"  Longest wait for {name} (room's CPU {cpu:.0f} ms)", wall, "ms", LIMIT)


def run(site, *args):
    options = {"env": site.env, "cwd": site.project, "stdout": subprocess.DEVNULL}
    subprocess.run([*site.command, *args], check=True, **options)


def prose(size, letters):
    chance = random.Random(size)
    words = ["".join(chance.choices(letters, k=chance.randint(3, 10))) for _ in range(50_000)]
    lines = (" ".join(chance.choices(words, k=8)) for _ in range(size // 50))
    return "\n".join(lines).encode()[:size].decode(errors="ignore")


def cards(site):
    latin, greek = prose(CARD, "abcdefghijklmnopqrstuvwxyz"), prose(CARD, "αβγδεζηθικλμνξοπρστυ")
    calls = {
        "Bash": {"command": f"echo {latin}"},
        "Write": {"file_path": "notes.txt", "content": greek},
        "mcp__notes__save": {"lines": latin.split("\n")},
    }
    (site.project / "ask.py").write_text(ASK)
    for tool, input in calls.items():
        request = {"op": "ask", "tool": tool, "input": input, "cwd": str(site.project)}
        line = json.dumps(request, ensure_ascii=False) + "\n"
        (site.project / f"{tool}.json").write_text(line, encoding="utf-8")
    site.up({"Ann": bot("--osc")}, permissions={"deny": ["Bash(rm *)", "Edit(.env)"]})
    screen, watch = site.open(), Watch(site)
    screen.until("Nothing needs you")
    with watch.during("Three cards of 5 MB, each shown"):
        asks = "".join(f"{sys.executable} ask.py {tool}.json & " for tool in calls)
        site.call("send", to="Ann", text=f"!do {asks}")
        screen.until("1 of 3", 120)
        screen.command("a")
        for place in ("2 of 3", "3 of 3", "1 of 3"):
            screen.until("more lines", 120)
            screen.send("\x1b[C")
            screen.until(place, 120)
    ids = [request["id"] for request in site.call("pending")]
    with watch.during("pending"):
        run(site, "pending")
    with watch.during("Denying them"):
        for id in ids:
            site.call("deny", id=id)
    with watch.during("audit, and a search of it"):
        run(site, "audit", "--json")
        run(site, "audit", "*zzzzzzzz")
    with watch.during("A message of 1 MB"):
        site.call("send", to="operator", text=latin[:1_000_000])
        screen.idle(1)


def listings(site):
    site.up({"Ann": bot("--osc")})
    site.run("down")
    fill(site.database, MESSAGES, MESSAGES // 10)
    site.run("up", "-d")
    watch = Watch(site)
    for command in (
        "messages --limit 0",
        "search a --limit 0 --json",
        "audit --limit 0 --json",
        "export #general",
        f"history prune --older-than {MESSAGES // 2}s --yes",
    ):
        with watch.during(command):
            run(site, *command.split())


def diff(site):
    git = ["git", "-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
    for words in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "Start"]):
        subprocess.run([*git, *words], cwd=site.project, env=site.env, check=True)
    site.up({"Ann": bot("--osc", worktree=True)})
    with Path(site.call("worktrees")[0]["path"], "build.log").open("w") as log:
        log.writelines(f"{n:09} one more line of output from a build\n" for n in range(4_400_000))
    with Watch(site).during("diff of a 200 MB file"):
        run(site, "diff", "Ann")


def main():
    for part in (cards, listings, diff):
        with contextlib.closing(Site()) as site:
            part(site)
