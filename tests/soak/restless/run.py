"""Drives the soak. `python -m tests.soak.restless.run --help` lists the flags."""

import argparse
import dataclasses
import json
import shutil
import signal
import sys
from collections import Counter
from pathlib import Path

from tests.conformance.rows import ROWS
from tests.soak.restless import acts, verdict
from tests.soak.restless.desk import Desk, Stall
from tests.soak.restless.jobs import KINDS
from tests.support.site import Site

_MOST_STALLS = 3
_NEEDS = {
    "escape": ("screen",),
    "draft": ("screen",),
    "clear": ("screen", "clear"),
    "compact": ("screen", "compact"),
    "delegate": ("delegate",),
    "unfinished": ("add_hooks",),
    "veto": ("add_hooks",),
}
"""The fields of a CLI's row that an act or a job cannot do without."""


def suits(kind, name):
    return all(getattr(ROWS[name], field) for field in _NEEDS.get(kind, ()))


def deal(chance, kinds, names):
    """Yield pairs of a kind and a name, for ever, in a shuffled order that leaves none out.

    Each kind comes once before any comes again, and so does each pair that suits.
    """
    if not any(suits(kind, name) for kind in kinds for name in names):
        raise SystemExit(f"None of {', '.join(names)} can do {' or '.join(kinds)}. Choose others.")
    while True:
        orders = {kind: chance.sample(names, len(names)) for kind in kinds}
        for turn in range(len(names)):
            for kind in chance.sample(list(kinds), len(kinds)):
                if suits(kind, orders[kind][turn]):
                    yield kind, orders[kind][turn]


def send_job(desk, kind, name):
    """Send a job. One that the hook refuses is awaited, so that it shares no other's prompt."""
    by_chance = desk.chance.random() < 0.3 and kind in ("plain", "slow", "stumble")
    desk.send(kind, name, awaited=by_chance or kind in ("delegate", "unfinished", "veto"))


def settle(desk):
    """Let every agent finish, and see that each still answers mail and is drawn rightly."""
    for name in desk.names:
        acts.come_to_rest(desk, name)
    probes = [desk.send("plain", name, awaited=True) for name in desk.names]
    for job in probes:
        desk.wait(f"{job.to} to answer job-{job.number}", lambda j=job: j.answer, decide=True)
    for name in desk.names:
        acts.come_to_rest(desk, name)
    acts.check_screen(desk, compare=desk.names)


def attempt(desk, title, act, *arguments):
    """Do an act. If it stalls, note that and restart the agents, so that the run can go on."""
    desk.note(title)
    try:
        act(desk, *arguments)
    except Stall as stall:
        agents = [(a["name"], a["state"], a["detail"]) for a in desk.site.call("status")["agents"]]
        desk.evidence.stalls.append(f"{title}: {stall}; {agents}\n{desk.outer.text()}")
        desk.note("restarts every agent, after a stall")
        with desk.cutting("restart", *desk.names):
            for name in desk.names:
                desk.site.call("restart", agent=name)


def counted_tokens(desk):
    accounts = desk.site.call("spending")
    return {a["agent"]: a["spent"]["tokens"] or 0 for a in accounts if a["agent"]}


def gather(desk):
    """Add the room's claims and the servers' records to the evidence, and stop the room."""
    site, evidence = desk.site, desk.evidence

    def counted_in_full():
        evidence.exchanges = [e for model in desk.models.values() for e in model.exchanges()]
        evidence.tokens = counted_tokens(desk)
        return not list(verdict.miscounted(evidence))

    try:
        desk.wait("the last turns to be counted", counted_in_full)
    except Stall as stall:
        desk.note(str(stall))  # The verdict reports the difference.
    evidence.statuses = desk.statuses()
    evidence.made = {path.name for path in site.project.glob("made-*")}
    site.run("down")
    desk.close_window()
    acts.note_survivors(desk, site.processes(), "`down`")


def soak(
    site,
    *,
    seed=1,
    steps=44,
    patience=45,
    clis=("claude", "codex", "gemini"),
    only=tuple(acts.ACTS),
    jobs=tuple(KINDS),
):
    """Run a room through so many steps, each of two jobs and an act, and return the desk."""
    desk = Desk(site, seed, list(clis), patience)
    site.up({name: model.agent for name, model in desk.models.items()})
    desk.attach()
    attempt(desk, "settles", settle)
    dealt_acts, dealt_jobs = (
        deal(desk.chance, only, desk.names),
        deal(desk.chance, jobs, desk.names),
    )
    for step in range(1, steps + 1):
        for _ in range(2):
            send_job(desk, *next(dealt_jobs))
        desk.idle(desk.chance.uniform(0, 0.5))
        act, name = next(dealt_acts)
        attempt(desk, f"step {step}, {act} {name}", acts.ACTS[act], name)
        if len(desk.evidence.stalls) >= _MOST_STALLS:
            break
    attempt(desk, "settles", settle)
    gather(desk)
    return desk


def history(desk):
    """Return the operator's acts and the models' exchanges as lines, in the order of time."""
    lines = [(time, f"operator {text}") for time, text in desk.diary]
    for e in desk.evidence.exchanges:
        prompt = " ".join(word for word in e.prompt.split() if not word.startswith("word"))
        lines.append((e.asked, f"{e.agent} {e.purpose}: {prompt[:300]!r} -> {e.said!r}"))
    start = desk.diary[0][0]
    return [f"{time - start:7.2f} {text}" for time, text in sorted(lines)]


def report(desk, faults):
    evidence = desk.evidence
    purposes = Counter(exchange.purpose for exchange in evidence.exchanges)
    lines = [
        f"{len(evidence.jobs)} messages, {dict(Counter(evidence.statuses.values()))}",
        f"{len(evidence.exchanges)} requests, {dict(purposes)}",
        f"{len(evidence.drafts)} drafts, {len(evidence.made)} commands run",
    ]
    for name, counted in evidence.tokens.items():
        least, most = verdict.token_range(evidence, name)
        lines.append(f"{name}: {counted:,} tokens counted, of {least:,} to {most:,}")
    for check in verdict.CHECKS:
        lines.append(f"{len(faults.get(check, [])):6} {check}")
        lines += [f"         {fault.splitlines()[0]}" for fault in faults.get(check, [])]
    return "\n".join(lines)


def keep(desk):
    """Save the history, the evidence and the site's files beside the site. Return the folder."""
    folder = Path(f"{desk.site.top}-soak")
    folder.mkdir()
    screens = desk.evidence.stalls + desk.evidence.garbled
    (folder / "screens.txt").write_text("\n\n".join(screens))
    (folder / "history.txt").write_text("\n".join(history(desk)))
    (folder / "evidence.json").write_text(
        json.dumps(dataclasses.asdict(desk.evidence), default=list)
    )
    requests = {name: model.server.requests for name, model in desk.models.items()}
    (folder / "requests.json").write_text(json.dumps(requests))
    shutil.make_archive(str(folder / "home"), "tar", desk.site.home)
    return folder


def main():
    usual = soak.__kwdefaults__
    parser = argparse.ArgumentParser(formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("--seed", type=int, default=usual["seed"], help="fixes the order of jobs and acts")
    add("--steps", type=int, default=usual["steps"], help="each is two jobs and one act")
    add("--patience", type=int, default=usual["patience"], help="seconds until a wait is a stall")
    add("--clis", nargs="+", choices=ROWS, default=usual["clis"], help="each program once")
    add("--only", nargs="+", choices=acts.ACTS, default=usual["only"], help="the operator's acts")
    add("--jobs", nargs="+", choices=KINDS, default=usual["jobs"], help="what the models do")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the room is stopped too.
    options, site = vars(parser.parse_args()), Site()
    try:
        desk = soak(site, **options)
        faults = verdict.judge(desk.evidence)
        print(report(desk, faults))
        if faults:
            print(f"The history, screens, requests and the room's files are in {keep(desk)}.")
    finally:
        log, _ = site.close()
    if "Traceback" in log:
        print(log)
    sys.exit(bool(faults) or "Traceback" in log)


if __name__ == "__main__":
    main()
