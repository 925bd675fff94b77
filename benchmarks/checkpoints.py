"""Times a checkpoint against `git status`, in a repository of 50,000 files."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.hosts import report
from control_room.git.checkpoints.log import TurnLog

FILES, ROUNDS = 50_000, 11


def git(top, *words):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "gc.auto=0")
    subprocess.run(["git", *identity, *words], cwd=top, check=True, capture_output=True)


def timed(work, *args):
    started = time.perf_counter()
    work(*args)
    return (time.perf_counter() - started) * 1000


def main():
    with tempfile.TemporaryDirectory() as folder:
        top = Path(folder, "project")
        for number in range(FILES):
            file = top / f"part{number // 1000}/module{number // 25}/file{number}.py"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"value = {number}\n")
        git(top, "init")
        git(top, "-c", "core.bigFileThreshold=1", "add", ".")
        git(top, "commit", "-qm", "Start")
        log = TurnLog(top, Path(folder, "saved"))

        def checkpoint():
            log.begin("Dev", log.snapshots.take(starts_turn=True))

        report("The first save, when the agent starts", timed(checkpoint), "ms")
        for label, edited in (("nothing", 0), ("10 files", 10)):
            ours, theirs = [], []
            for round in range(ROUNDS):
                for number in range(edited):
                    (top / f"part0/module0/file{number}.py").write_text(f"value = -{round}\n")
                theirs.append(timed(git, top, "status"))
                ours.append(timed(checkpoint))
            limit = ("git status", statistics.median(theirs), 3)
            report(f"A checkpoint, {label} changed", statistics.median(ours), "ms", limit)
