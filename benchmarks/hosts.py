"""Runs the same panes under tmux, zellij and Control Room, on a 200x50 terminal."""

from __future__ import annotations

import contextlib
import json
import random
import shlex
import shutil
import statistics
import sys
import time
from dataclasses import dataclass

import psutil

from control_room.rules.starter import starter
from tests.support.outer import Outer
from tests.support.repository import repository
from tests.support.site import COMMAND, Site

OURS = "control-room"
QUIET = "exec sleep 600"
BUSY = f"exec {shlex.quote(sys.executable)} -S busy.py"
FLOOD = "exec yes one more line of output from a noisy build"

PROGRAMS = {
    "echo.py": r"""
import os, tty
tty.setraw(0); os.write(1, b"READY"); n = 0
while os.read(0, 1):
    n += 1; os.write(1, b"\r\x1b[KK%04dK" % n)
""",
    "busy.py": r"""
import os, time
row = b"\x1b[2K\x1b[38;5;%dm*\x1b[0m step %d of the \x1b[1mplan\x1b[0m, row %d\r\n"
for n in range(1, 1 << 30):
    rows = b"".join(row % (n % 200, n, r) for r in range(8))
    os.write(1, b"\x1b[?2026h\x1b[H" + rows + b"\x1b[?2026l"); time.sleep(1 / 30)
""",
}


@dataclass
class Host:
    site: Site
    screen: Outer
    first_frame: float
    typed: int = 0

    def processes(self):
        """Return the multiplexer's processes and its client, without its panes' programs."""
        return [
            p
            for p in self.site.processes()
            if p.name() not in ("sleep", "yes") and not set(p.cmdline()) & PROGRAMS.keys()
        ]

    def megabytes(self):
        return sum(p.memory_full_info().pss for p in self.processes()) / 1e6

    def cpu_during(self, work):
        """Return the percent of one core used, by the scheduler's count for each thread."""
        processes = self.processes()

        def used():
            paths = (f"/proc/{p.pid}/task/{t.id}/schedstat" for p in processes for t in p.threads())
            return sum(_first_number(path) for path in paths) / 1e9

        before, began = used(), time.perf_counter()
        work()
        return 100 * (used() - before) / (time.perf_counter() - began)

    def echo_ms(self, keys):
        """Return the median time from a key to its echo on the outer terminal."""
        times = []
        for _ in range(keys):
            self.screen.idle(random.uniform(0.02, 0.05))
            self.typed += 1
            start = time.perf_counter()
            self.screen.send(b"a")
            self.screen.until(f"K{self.typed:04d}K")
            times.append((time.perf_counter() - start) * 1000)
        return statistics.median(times)


@contextlib.contextmanager
def running(name, others, **settings):
    """Yield a running host, whose first pane echoes keys and has the keyboard."""
    site = Site()
    try:
        for file, text in PROGRAMS.items():
            (site.project / file).write_text(text)
        panes = [f"exec {shlex.quote(sys.executable)} -S echo.py", *others]
        screen = Outer(_command(name, panes, site, settings), site.env, site.project)
        site.cleanup.callback(screen.close)
        screen.until("READY", 60)
        host = Host(site, screen, time.perf_counter() - screen.started)
        screen.idle(1)
        yield host
    finally:
        for process in site.processes() if name != OURS else ():
            with contextlib.suppress(psutil.Error):
                process.kill()
        site.close()


def every_feature(site):
    """Give a site the repository that checkpoints need, and return settings that use the rest."""
    repository(site)
    sections = zip(("allow", "ask", "deny"), starter(["pyproject.toml"]), strict=True)
    rules = {decision: [rule for rule, _ in section] for decision, section in sections}
    return {"permissions": rules, "budget": {"dollars": 1000, "tokens": 10**9}}


def report(label, ours, unit, *limits):
    """Print a figure.

    Each limit is a peer's name, its figure, and how many times that ours may be.
    """
    parts = [f"{label:44}{ours:8.2f} {unit:3}"]
    for peer, theirs, most in limits:
        verdict = "ok" if ours <= most * theirs else "MISSED"
        parts.append(f"{ours / theirs:.2f}x {peer} ({theirs:.2f}), at most {most}x: {verdict}")
    print(" | ".join(parts), flush=True)


def _command(name, panes, site, settings):
    if name == OURS:
        agents = [{"cli": "generic", "command": ["sh", "-c", pane]} for pane in panes]
        team = {f"p{n}": agent for n, agent in enumerate(agents)}
        site.write(team, **every_feature(site) | settings)
        return COMMAND
    if not shutil.which(name):
        sys.exit(f"{name} is not on PATH. conda-forge has both tmux and zellij.")
    if name == "tmux":
        argv = ["tmux", "-S", str(site.top / "tmux"), "-f", "/dev/null", "new", panes[0]]
        for pane in panes[1:]:
            argv += [";", "splitw", "-d", pane, ";", "selectl", "tiled"]
        return argv
    side = int(len(panes) ** 0.5)
    cells = [f'pane command="sh" {{ args "-c" {json.dumps(pane)}; }}\n' for pane in panes]
    rows = ("".join(cells[n : n + side]) for n in range(0, len(cells), side))
    body = "".join(f'pane split_direction="vertical" {{\n{row}}}\n' for row in rows)
    (site.project / "layout.kdl").write_text(f"layout {{\n{body}}}\n")
    (site.project / "config.kdl").write_text("show_startup_tips false\nshow_release_notes false\n")
    return ["zellij", "-c", "config.kdl", "-n", "./layout.kdl", "-s", "b"]


def _first_number(path):
    with open(path) as file:
        return int(file.read().split()[0])
