"""Measures a command that asks a running room one question, beside a bare start of Python."""

import statistics
import subprocess
import sys
import time

from benchmarks.hosts import OURS, QUIET, report, running
from tests.support.site import COMMAND

ROUNDS = 30


def main():
    with running(OURS, [QUIET] * 3) as host:

        def milliseconds(*argv):
            start = time.perf_counter()
            site = host.site
            subprocess.run(argv, env=site.env, cwd=site.project, capture_output=True, check=True)
            return (time.perf_counter() - start) * 1000

        rounds = [
            (milliseconds(*COMMAND, "status", "--json"), milliseconds(sys.executable, "-c", "pass"))
            for _ in range(ROUNDS)
        ]
    ours, bare = map(statistics.median, zip(*rounds, strict=True))
    report("The command `status --json`", ours, "ms", ("python -c pass", bare, 3))
