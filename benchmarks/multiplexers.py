"""Compares the room with tmux and zellij.

Hosts take turns, and a figure is the median of the rounds.
"""

import os
import statistics
import time

from benchmarks.hosts import BUSY, FLOOD, OURS, QUIET, report, running

ROUNDS = 3
RECORD = os.environ.get("RECORD") != "0"
"""Whether the cases in which panes print run with `record: true`."""


def _compare(measure, *peers):
    rounds = [[measure(name) for name in (OURS, *peers)] for _ in range(ROUNDS)]
    return [statistics.median(figures) for figures in zip(*rounds, strict=True)]


def _typing(other):
    def measure(name):
        with running(name, [other] * 3, record=RECORD) as host:
            return host.echo_ms(60)

    return measure


def echo():
    ours, tmux, zellij = _compare(_typing(QUIET), "tmux", "zellij")
    report("Key to screen, 4 quiet panes", ours, "ms", ("tmux", tmux, 1.5), ("zellij", zellij, 0.2))


def flood():
    ours, tmux = _compare(_typing(FLOOD), "tmux")
    report("Key to screen, 3 panes flooding", ours, "ms", ("tmux", tmux, 0.8))


def drain():
    pane = f"until [ -e go ]; do sleep 0.02; done; cat log; printf DRAI%s NED; {QUIET}"
    line = "\x1b[32mok\x1b[0m %07d compiling one more module of the project with some text\n"
    log = "".join(line % n for n in range(20_000_000 // len(line % 0)))

    def measure(name):
        with running(name, [pane, QUIET, QUIET], record=RECORD) as host:
            (host.site.project / "log").write_text(log)
            start = time.perf_counter()
            (host.site.project / "go").touch()
            host.screen.until("DRAINED", 120)
            return time.perf_counter() - start

    ours, tmux = _compare(measure, "tmux")
    report("20 MB of log through a pane", ours, "s", ("tmux", tmux, 0.35))


def busy():
    def measure(name):
        with running(name, [BUSY] * 3, record=RECORD) as host:
            return host.cpu_during(lambda: host.echo_ms(80))

    ours, zellij = _compare(measure, "zellij")
    report("CPU, 3 panes repainting at 30 Hz", ours, "%", ("zellij", zellij, 1))


def memory():
    def measure(name):
        with running(name, [QUIET] * 15) as host:
            host.screen.idle(2)
            return host.megabytes()

    report("Memory, 16 quiet panes", measure(OURS), "MB", ("zellij", measure("zellij"), 1.7))


def idle():
    with running(OURS, [QUIET] * 15) as host:
        host.screen.idle(8)  # The work that follows a start has ended by then.
        for label in ("attached", "detached"):
            if label == "detached":
                host.screen.command("d")
                host.screen.exit_status()
                host.screen.idle(1)
            used = host.cpu_during(lambda: host.screen.idle(8))
            report(f"CPU, 16 quiet panes, {label}", used, "%", ("a core", 100, 0.003))


def start():
    again = []

    def measure(name):
        with running(name, [QUIET] * 3) as host:
            if name == OURS:
                host.screen.command("d")
                host.screen.exit_status()
                host.screen.idle(0.5)
                screen = host.site.open()
                screen.until("READY")
                again.append(time.perf_counter() - screen.started)
            return host.first_frame

    ours, zellij = _compare(measure, "zellij")
    report("First frame, cold", ours, "s", ("zellij", zellij, 1.1))
    report("First frame, attaching again", statistics.median(again), "s", ("zellij", zellij, 0.5))
