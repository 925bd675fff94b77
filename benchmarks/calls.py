"""Measures an allowed shell command in each real CLI, in a room and outside one.

The scripted model answers at once, so the time between two of its requests is what a call costs.
The two sides take turns, so that a change in the machine's load falls on both.
"""

import contextlib
import itertools
import statistics

from benchmarks.hosts import every_feature, report
from tests.agents.scripts import USE, rule, shell
from tests.support.outer import Outer
from tests.support.repository import repository
from tests.support.site import Site, until

ROUNDS, CALLS = 3, 8
# The flags with which each CLI allows the command by itself, and the text that shows it is ready.
ALONE = {
    "claude": (["--permission-mode=default", "--allowedTools=Bash(touch *)"], "for shortcuts"),
    "codex": (["--no-daemon", "--ask-for-approval=on-request"], "Ask Codex to do anything"),
    "gemini": (["--allowed-tools=run_shell_command(touch)"], "Type your message"),
}
MOST = {"claude": 1.5, "codex": 2, "gemini": 2}


def claude():
    compare("claude")


def codex():
    compare("codex")


def gemini():
    compare("gemini")


def compare(cli):
    """Report the median time of a call in a room, against the CLI alone."""
    steps = [shell(cli, f"touch $1.{n}", asks=False) for n in range(CALLS)]
    script = [rule(r"make (round\d+)", *steps, {"text": "Made $1."})]
    with contextlib.closing(Site()) as room, contextlib.closing(Site()) as alone:
        room_model, alone_model = USE[cli](room, script), USE[cli](alone, script)
        flags, ready = ALONE[cli]
        settings = every_feature(room)
        settings["permissions"]["allow"].append("Bash(touch *)")
        repository(alone)
        pane = Outer([str(alone.top / "bin" / cli), *flags], alone.env, alone.project, 200, 50)
        alone.cleanup.callback(pane.close)
        room.up({"A": {"cli": cli}}, **settings)
        pane.until(ready)
        room.wait_state("A", "idle")
        inside, outside = [], []
        for n in range(ROUNDS):
            name = f"round{n}"
            pane.idle(0.3)
            pane.send(f"\x1b[200~make {name}\x1b[201~")
            pane.until(f"make {name}")
            pane.idle(0.2)
            pane.send("\r")
            pane.until(f"Made {name}.")
            outside += call_times(alone, alone_model, name)
            room.call("send", to="A", text=f"make {name}")
            inside += call_times(room, room_model, name)
            room.wait_state("A", "idle")
    peer = (f"{cli} alone", statistics.median(outside), MOST[cli])
    report(f"An allowed call in {cli}", statistics.median(inside), "ms", peer)


def call_times(site, model, name):
    """Wait for a round to end, and return the milliseconds from each call to its result."""
    until(lambda: replies_with(model, "Made ") > int(name.removeprefix("round")), 60)
    assert len(list(site.project.glob(f"{name}.*"))) == CALLS
    requests = [r for r in model.requests if r["answered"]]
    return [
        (following["time"] - request["answered"]) * 1000
        for request, following in itertools.pairwise(requests)
        if f"touch {name}." in request["reply"]
    ]


def replies_with(model, text):
    return sum(1 for request in list(model.requests) if text in (request["reply"] or ""))
