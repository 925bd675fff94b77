"""Measures a room that links 10 rooms of 16 agents through a real sshd on loopback.

The peer is the same room before it is linked, while the others already run.
"""

import contextlib
import statistics
import sys
import time

import psutil

from benchmarks.hosts import PROGRAMS, Host, report
from tests.support.asking import ask
from tests.support.linking import beside, over_ssh, wait_link
from tests.support.site import Site, bot

ROOMS, AGENTS, ROUNDS = 10, 16, 20
IDLE = 12


class Rooms(Host):
    """Counts the rooms and what carries their links, without the agents."""

    far: Site

    def processes(self):
        ours = self.site.commands() | self.far.commands()
        found = [p for p, words in ours.items() if {"control_room.daemon", "serve-link"} & {*words}]
        carriers = [process for process in ours if process.name() == "ssh"]
        return [*found, *carriers, *self.far.sshd.sessions()]


def shown_ms(site, screen, owner):
    """Return the median time from a request reaching its room to its card on our terminal."""
    times = []
    for number in range(ROUNDS):
        screen.idle(0.3)
        ask(owner, "Bash", {"command": f"make part{number}."})
        screen.until(f"$ make part{number}.")
        seen, (request,) = time.time(), site.call("pending")
        times.append((seen - request["created"]) * 1000)
        site.call("deny", id=request["id"])
        screen.gone(f"$ make part{number}.")
    return statistics.median(times)


def main():
    with contextlib.closing(Site("far")) as far, contextlib.closing(Site()) as site:
        entry, others = over_ssh(site, far), [beside(far, f"r{n}") for n in range(ROOMS)]
        quiet = {"cli": "generic", "command": ["sleep", "6000"]}
        for other in others:
            other.up({"Bot": bot("--osc")} | {f"A{n}": quiet for n in range(AGENTS - 1)})
        echoing = {"command": [sys.executable, "-S", "-c", PROGRAMS["echo.py"]]}
        team = {"Echo": echoing, "Bot": bot("--osc")}
        site.up(team)
        host = Rooms(site, site.open(), 0)
        host.far = far
        host.screen.until("READY")

        def measure(owner):
            host.screen.idle(3)
            cpu = host.cpu_during(lambda: host.screen.idle(IDLE))
            return cpu, host.echo_ms(60), shown_ms(site, host.screen, owner)

        alone = measure(site)
        before = psutil.Process(site.call("status")["pid"]).memory_full_info().pss
        rooms = {other.project.name: entry | {"dir": str(other.project)} for other in others}
        site.write(team, rooms=rooms)
        site.run("reload", "--accept")
        for name in rooms:
            wait_link(site, name)
        site.until(lambda: len(site.call("status")["agents"]) == len(team) + ROOMS * AGENTS)
        cpu, echo, shown = measure(others[-1])
        after = psutil.Process(site.call("status")["pid"]).memory_full_info().pss
    report("A far request to its card", shown, "ms", ("the limit", 50, 1), ("local", alone[2], 2))
    report("Key to screen, 10 links", echo, "ms", ("unlinked", alone[1], 1.2))
    report("Idle CPU that 10 links add, at both ends", cpu - alone[0], "%", ("the limit", 0.5, 1))
    report("This room's memory, 10 links", after / 1e6, "MB", ("unlinked", before / 1e6, 1.2))
