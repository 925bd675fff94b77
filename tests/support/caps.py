"""Caps on memory and processor time, so that a runaway fails its test and harms no other."""

import math
import resource

import psutil

from tests.support.site import LINUX

MEMORY = 1 << 30


def cap(pid=None, *, seconds=10**9):
    """Allow a process this much more than it has used. Processor time hardly grows with load."""
    if LINUX:  # macOS cannot cap memory.
        process = psutil.Process(pid)
        for kind, most in (
            (resource.RLIMIT_AS, process.memory_info().vms + MEMORY),
            (resource.RLIMIT_CPU, math.ceil(sum(process.cpu_times()[:2])) + seconds),
        ):
            process.rlimit(kind, (most, process.rlimit(kind)[1]))
