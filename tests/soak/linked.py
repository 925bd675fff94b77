"""Drives the soak of three linked rooms. `python -m tests.soak.linked --help` lists the sizes.

The rooms link each other through real sshds: shop and gpu each other, shop lab, and lab gpu.
"""

import argparse
import contextlib
import random
import shlex
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.soak.run import agent_settings, logs_of, take_out, write_note
from tests.soak.verdict import judge_linked
from tests.support.linking import Sshd, wait_link
from tests.support.site import Site, until

LINKS = {"shop": ("gpu", "lab"), "gpu": ("shop",), "lab": ("gpu",)}
# Each takes one guard out of the rooms' processes, to show that the verdict can fail.
WITHOUT = {
    "ids": "import control_room.store.messages as m, control_room.store.store as s, asyncio; "
    "m.claim = lambda db, source, claim=m.claim: source.startswith('link:') or claim(db, source); "
    "m.MessageStore.has_source = lambda self, source: asyncio.sleep(0, False)",
    "reports": "import control_room.room.linking.mail.sender as m; "
    "m.Sender._send = lambda self, message, question, send=m.Sender._send: "
    "(send(self, message, question), self.take_report(m.Report(message.id, 'delivered')))",
    "copies": "import control_room.room.board.linked as m; "
    "m.LinkedTasks.take = lambda self, origin, draft: self._board.change(draft.sender, lambda c: "
    "c.put(m.decisions.add(c, draft.body.split()[0], '', draft.to, (), ('t', 0)), origin=origin))",
    "answers": "import control_room.permissions.queue as m, asyncio; "
    "m.RequestQueue.decide = lambda self, id, decision, decide=m.RequestQueue.decide: "
    "decide(self, id, decision) if self.is_open(id) else asyncio.sleep(0)",
}
_BACKLOG = 400


def _succeeds(site, op, **fields):
    """A call may be refused since its agent died, its link is down, or another came first."""
    try:
        site.call(op, **fields)
    except AssertionError:
        return False
    return True


class LinkedSoak:
    def __init__(self, sites, seed, agents):
        self.sites, self.chance = sites, random.Random(seed)
        self.names = {room: [f"{room}{n}" for n in range(agents)] for room in sites}
        self.sent, self.approved, self.answers, self.jobs = {}, set(), Counter(), {}
        self.frozen = []
        self.servers = {room: Sshd(site, room) for room, site in sites.items()}
        for room, site in sites.items():
            for other in LINKS[room]:
                self.servers[other].introduce_to(site)
        for room, site in sites.items():
            # A link may start this room again, and it then has to find the same `ssh`.
            rooms = {
                far: {
                    "ssh": far,
                    "dir": str(sites[far].project),
                    "command": f"PATH={shlex.quote(sites[far].env['PATH'])} control-room",
                }
                for far in LINKS[room]
            }
            team = dict.fromkeys(self.names[room], agent_settings(seed))
            site.write(team, rooms=rooms, relay={"max_hops": 1_000_000}, scrollback=100)
        for site in sites.values():
            site.run("up", "-d")
        for room, site in sites.items():
            for other in sites.keys() - {room}:
                wait_link(site, other)

    def send(self, asks):
        here, there = self.chance.sample(sorted(self.sites), 2)
        sender, to = (self.chance.choice(self.names[room]) for room in (here, there))
        number = len(self.sent) + 1
        write_note(self.sites[here], sender, f"{to}@{there}", number, asks)
        self.sent[number] = f"{sender}@{here}", to

    def add_task(self):
        """Give a task to a far agent, perhaps after an earlier one."""
        room, number = self.chance.choice(LINKS["shop"]), len(self.jobs) + 1
        owner = self.chance.choice(self.names[room])
        after = [str(self.chance.choice(list(self.jobs)))] if number % 3 == 0 else []
        fields = {"title": f"job-{number}", "owner": f"{owner}@{room}", "after": after}

        def added():  # A room's agents are known a moment after its link is first up.
            self.tend()
            return _succeeds(self.sites["shop"], "addtask", **fields)

        until(added, 300, self.describe)
        self.jobs[number] = owner

    def tend(self):
        """Decide, finish tasks, restart the dead and reconnect. Returns how much is still to do."""
        left = 0
        for room, site in self.sites.items():
            for request in site.call("pending"):
                left += 1
                if "@" not in request["id"]:
                    self.decide(room, request)
            status = site.call("status")
            for agent in status["agents"]:
                if agent["state"] == "exited" and agent["name"] in self.names[room]:
                    site.call("restart", agent=agent["name"])
            for link in status["rooms"]:
                if link["linked"] and link["state"] == "down":
                    site.call("reconnect", room=link["name"])
            for task in site.call("tasks"):
                left += task["status"] not in ("done", "dropped")
                if task["origin"] and task["status"] == "doing":
                    _succeeds(site, "finishtask", id=task["id"], result=f"did {task['title']}")
            left += sum(len(list(site.outbox(name).iterdir())) for name in self.names[room])
            left += sum(agent["queued"] for agent in status["agents"])
        time.sleep(0.03)
        return left

    def decide(self, room, request):
        """Approve and deny at once: one in the request's own room, and one through a link."""
        id, near = request["id"], self.chance.choice([n for n in LINKS if room in LINKS[n]])
        ways = [(self.sites[room], id), (self.sites[near], f"{id}@{room}")]
        if self.frozen:  # An answer through a silent link would wait for the cut.
            ways[1] = ways[0]
        ways = ways[self.chance.random() < 0.3 :]  # Else the room's own answer nearly always wins.
        ops = self.chance.sample(["approve", "deny"], len(ways))
        with ThreadPoolExecutor() as pool:
            tries = {
                op: pool.submit(_succeeds, site, op, id=id)
                for op, (site, id) in zip(ops, ways, strict=True)
            }
        taken = [op for op, outcome in tries.items() if outcome.result()]
        self.answers[room, id] += len(taken)
        if "approve" in tries and "deny" not in taken:
            self.approved.add(request["input"]["number"])

    def freeze(self):
        """Silence the links to one room, so that the next cut loses what is sent meanwhile."""
        for session in self.chance.choice(list(self.servers.values())).sessions():
            with contextlib.suppress(psutil.Error):
                session.suspend()
                self.frozen.append(session)

    def cut(self):
        for session in self.frozen:
            with contextlib.suppress(psutil.Error):
                session.kill()
        self.frozen = []

    def kill(self):
        site = self.chance.choice(list(self.sites.values()))
        site.kill_room()
        site.run("up", "-d")

    def is_linked(self):
        self.tend()
        links = [link for site in self.sites.values() for link in site.call("status")["rooms"]]
        return all(link["state"] == "up" for link in links)

    def describe(self):
        return "\n".join(site.run("status").stdout + site.log() for site in self.sites.values())


def soak(
    sites,
    *,
    seed=1,
    agents=4,
    messages=6_000,
    requests=600,
    tasks=150,
    cuts=60,
    kills=30,
    without=None,
):
    """`sites` has a site for each name in `LINKS`, whose project has that name."""
    for site in sites.values() if without else ():
        take_out(site, WITHOUT[without])
    run = LinkedSoak(sites, seed, agents)
    asking, adding, cutting, killing = (
        set(run.chance.sample(range(messages), size)) for size in (requests, tasks, cuts, kills)
    )
    for number in range(messages):
        run.send(number in asking)
        if number in adding:
            run.add_task()
        if number in cutting:  # A cut of a link that is down already would try nothing.
            run.cut()
            until(run.is_linked, 300, run.describe)
            run.freeze()
        if number % 5 == 0 and (run.tend() >= _BACKLOG or run.chance.random() < 0.3):
            run.cut()
            until(lambda: run.tend() < _BACKLOG, 300, run.describe)
        if number in killing:
            run.kill()
    run.cut()
    for site in sites.values():
        (site.project / "calm").touch()
    with contextlib.suppress(TimeoutError):  # The verdict counts what never ended.
        until(lambda: run.is_linked() and not run.tend(), 180)
    results = {int(task["id"]): task["result"] for task in sites["shop"].call("tasks")}
    statuses = {
        int(message["body"].split()[0].removeprefix("note-")): message["status"]
        for site in sites.values()
        for message in site.messages()
        if "@" in message["to"] and message["body"].startswith("note-")
    }
    logs = {}
    for room, site in sites.items():
        site.run("down")
        logs |= logs_of(site, run.names[room])
    return judge_linked(run.sent, run.approved, logs, statuses, run.answers, run.jobs, results)


def main():
    parser = argparse.ArgumentParser()
    for name, usual in soak.__kwdefaults__.items():
        kind = {"choices": WITHOUT} if name == "without" else {"type": int}
        parser.add_argument(f"--{name}", default=usual, **kind)
    options, sites = vars(parser.parse_args()), {room: Site(room) for room in LINKS}
    try:
        faults, counts = soak(sites, **options)
    finally:
        for site in sites.values():
            site.stop_rooms()
        logs, left = zip(*(site.close() for site in sites.values()), strict=True)
    faults["leftover processes"] = sum(map(len, left))
    faults["tracebacks in the logs"] = "".join(logs).count("Traceback")
    print(*(log for log in logs if "Traceback" in log), options, dict(counts), sep="\n")
    print(*(f"{number:6} {fault}" for fault, number in faults.items()), sep="\n")
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
