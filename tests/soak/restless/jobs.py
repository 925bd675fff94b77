"""The messages that the operator and the models send."""

import itertools
import random
import time

from tests.soak.restless.records import Job

KINDS = {
    "plain": "answers",
    "slow": "answers after some seconds",
    "run": "runs a command that needs approval",
    "write": "writes to a teammate through its outbox",
    "delegate": "has a subagent do it",
    "unfinished": "stops early, and is sent back by the user's hook",
    "stumble": "fails once with a server error, and then answers",
    "fail": "fails for good",
    "veto": "should never see it, since the user's hook refuses the prompt",
}
"""What the model does with each kind of job."""

_LINES = (
    "Verdict: REJECTED",
    "https://example.com/a?b=1&c=2",
    "Tests: failing",
    "!ls and /clear are only words here",
    "naïve café, 日本語, $HOME, `pwd`",
    "1. yes",
    " ".join(f"word{number}" for number in range(300)),
)


class Jobs:
    """Makes numbered jobs, and enters each in the evidence."""

    def __init__(self, evidence, seed):
        self.all, self._seed = evidence.jobs, seed
        self._numbers = itertools.count(1)

    def make(self, kind, sender, to, **fields):
        number = next(self._numbers)
        chance = random.Random(f"{self._seed} {number}")
        above, *below = chance.sample(_LINES, chance.randint(1, 3))
        text = "\n".join([above, "", f"job-{number} {kind}", *below, f"end-{number}"])
        self.all[number] = Job(number, kind, sender, to, text, time.time(), **fields)
        return self.all[number]
