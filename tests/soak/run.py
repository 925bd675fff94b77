"""Drives the soak. `python -m tests.soak.run --help` lists the sizes."""

import argparse
import contextlib
import json
import random
import shutil
import sys
import time
from pathlib import Path

import psutil

from tests.soak.verdict import judge
from tests.support.site import Site, until

# Each takes one guard out of the room's process, to show that the verdict can fail.
WITHOUT = {
    "marks": "import control_room.relay.envelope as m; m._PREFIXES = ('', '', '')",
    "dialogs": "import control_room.room.team.recipient as m; "
    "m.AgentRecipient.obstacle = lambda self: None",
    "denials": "import control_room.room.operator.requests as m; "
    "m.RequestHandlers.deny = m.handles(m.Deny)("
    "lambda self, action, actor: self.approve(m.Approve(action.id), actor))",
}
_BACKLOG = 600


def agent_settings(seed):
    program = [sys.executable, "-S", str(Path(__file__).with_name("agent.py"))]
    return {"cli": "generic", "command": program, "env": {"SEED": str(seed)}}


def write_note(site, sender, to, number, asks):
    draft = site.outbox(sender) / f"{number}.tmp"
    draft.write_text(f"TO: {to}\n\nnote-{number}" + f" ask-{number}" * asks)
    draft.rename(draft.with_suffix(""))


def logs_of(site, names):
    texts = {name: (site.project / f"{name}.log").read_text() for name in names}
    return {name: [json.loads(line) for line in text.splitlines()] for name, text in texts.items()}


def take_out(site, code):
    """Have the site's rooms run a line of Python as they start."""
    line = f"import sys\nif 'control_room.daemon' in sys.orig_argv: {code}\n"
    (site.top / "sitecustomize.py").write_text(line)
    site.env["PYTHONPATH"] += f":{site.top}"


class Soak:
    def __init__(self, site, seed, agents):
        self.site, self.chance = site, random.Random(seed)
        self.names = [f"A{n}" for n in range(agents)]
        self.sent, self.approved, self.megabytes = {}, set(), []
        self.screen, self.drafting, self.full_until = None, False, None
        agent = agent_settings(seed)
        # A short scrollback is soon full, so that any later growth of the room is a leak.
        site.up(dict.fromkeys(self.names, agent), relay={"max_hops": 1_000_000}, scrollback=100)

    def send(self, asks):
        number, (sender, to) = len(self.sent) + 1, self.chance.sample(self.names, 2)
        write_note(self.site, sender, to, number, asks)
        self.sent[number] = sender, to

    def tend(self):
        """Decide, and restart the dead. Returns how many messages wait."""
        site, chance = self.site, self.chance
        if self.full_until and time.monotonic() > self.full_until:
            self.fill_disk(False)
        for request in site.call("pending"):
            if allow := chance.random() < 0.5:
                self.approved.add(request["input"]["number"])
            with contextlib.suppress(AssertionError):  # Its agent died, or the disk is full.
                site.call("approve" if allow else "deny", id=request["id"])
        agents = site.call("status")["agents"]
        for agent in agents:
            if agent["state"] == "exited" and not self.full_until:  # It would inherit the limit.
                site.call("restart", agent=agent["name"])
        self.screen.idle(0.03) if self.screen else time.sleep(0.03)
        files = sum(len(list(site.outbox(name).iterdir())) for name in self.names)
        return files + sum(agent["queued"] for agent in agents)

    def disturb(self):
        """Attach, type or clear a draft, or vanish."""
        site, chance = self.site, self.chance
        if self.screen is None:
            if chance.random() < 0.05:
                self.screen = site.open("attach")
                self.screen.until(self.screen.shows_room)
        elif chance.random() < 0.1:
            self.screen.send(
                "\x15" if self.drafting else f"\x1c{chance.randrange(len(self.names)) % 10}DRAFT"
            )
            self.drafting = not self.drafting
        elif not self.drafting and chance.random() < 0.02:
            self.vanish()

    def clear_draft(self):
        if self.drafting:
            self.screen.send("\x15")
            self.drafting = False

    def vanish(self):
        if self.screen:
            self.screen.child.kill(9)
            self.screen.close()
        self.screen, self.drafting = None, False

    @property
    def room(self):
        return psutil.Process(self.site.call("status")["pid"])

    def fill_disk(self, full=True):
        """For up to a second, every write of the room's fails."""
        self.full_until = time.monotonic() + self.chance.random() if full else None
        unlimited = psutil.RLIM_INFINITY
        self.room.rlimit(psutil.RLIMIT_FSIZE, (1 if full else unlimited, unlimited))

    def kill(self):
        self.site.kill_room()
        self.full_until = None
        self.vanish()
        self.site.run("up", "-d")


def soak(
    site, *, seed=1, agents=16, messages=20_000, requests=2_000, kills=50, outages=20, without=None
):
    if without:
        take_out(site, WITHOUT[without])
    run = Soak(site, seed, agents)
    asking = set(run.chance.sample(range(messages), requests))
    killing = set(run.chance.sample(range(messages // 10, messages), kills))
    filling = set(run.chance.sample(range(messages), outages if psutil.LINUX else 0))
    for number in range(messages):
        run.send(number in asking)
        if number in filling:
            run.fill_disk()
        if (number + 1) % max(1, messages // 20) == 0:
            run.megabytes.append(round(run.room.memory_info().rss / 1e6))
        if number % 5 == 0:
            run.disturb()
            if run.tend() >= _BACKLOG:
                run.clear_draft()
            until(lambda: run.tend() < _BACKLOG, 300, site.describe)
        if number in killing:
            run.kill()
    run.clear_draft()
    (site.project / "calm").touch()  # A retry needs seconds with no dialog.
    until(lambda: not run.tend() and not site.call("pending"), 300, site.describe)
    run.vanish()
    site.run("down")
    faults, counts = judge(run.sent, run.approved, logs_of(site, run.names))
    faults["leftover processes"] = len(site.processes())
    return faults, counts, run.megabytes


def main():
    parser = argparse.ArgumentParser()
    for name, usual in soak.__kwdefaults__.items():
        kind = {"choices": WITHOUT} if name == "without" else {"type": int}
        parser.add_argument(f"--{name}", default=usual, **kind)
    options, site = vars(parser.parse_args()), Site()
    try:
        faults, counts, megabytes = soak(site, **options)
        if +faults:
            kept = shutil.make_archive(str(site.top), "tar", site.top)
            print(f"The agents' logs and the room's database are in {kept}.")
    finally:
        log, _ = site.close()
    faults["tracebacks in the log"] = log.count("Traceback")
    print(log if "Traceback" in log else "", options, dict(counts), sep="\n")
    print("The room's megabytes after each twentieth:", *megabytes)
    print(*(f"{number:6} {fault}" for fault, number in faults.items()), sep="\n")
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
