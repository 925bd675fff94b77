"""Judges a file of recorded calls by the starter rules: CALLS=FILE python -m benchmarks rules"""

import os
import time
from pathlib import Path

from benchmarks.hosts import report
from control_room.permissions.replay import read_calls
from control_room.rules.calls import Call
from control_room.rules.judge import Rules
from control_room.rules.sets import TOOLCHAINS
from control_room.rules.starter import starter


def judge_all(rules, calls):
    """Return the verdicts, and the milliseconds of processor time that a call took on average."""
    rules.judge(Call("Bash", {"command": "cat a"}, "/", "/"))  # Loads and compiles what is lazy.
    started = time.process_time()
    verdicts = [rules.judge(call) for call in calls]
    return verdicts, (time.process_time() - started) * 1000 / len(calls)


def main():
    if "CALLS" not in os.environ:
        print("rules: skipped. Set CALLS to a file of calls, as `rules replay` reads them.")
        return
    recorded = read_calls(Path(os.environ["CALLS"]).read_text())
    folder = os.environ.get("FOLDER") or min(filter(None, (c.cwd for c in recorded)), default="/")
    calls = [Call(each.tool, each.input, each.cwd or folder, folder) for each in recorded]
    allow, ask, deny = ([rule for rule, _ in rules] for rules in starter([]))
    verdicts, ours = judge_all(Rules([*allow, *(s.name for s in TOOLCHAINS)], ask, deny), calls)
    _, plain = judge_all(Rules(["Bash(ls *)", "Read(**)", "Edit(**)"], [], deny), calls)
    report("Judging a call", ours, "ms", ("five plain rules", plain, 4))
    lines = [v for call, v in zip(calls, verdicts, strict=True) if call.parse().rule == "Bash"]
    allowed = sum(verdict.decision == "allow" for verdict in lines)
    print(f"The starter rules, with every toolchain, allow {allowed} of {len(lines)} shell lines.")
