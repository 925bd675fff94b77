"""Gives each parser seeded input: damaged samples, nonsense, and floods of one piece.

A fault is an exception, a broken rule of `readers.py`, or an input that takes more processor time
or memory than it is allowed.
"""

import argparse
import random
import signal
import sys
import traceback
from collections import Counter
from typing import NamedTuple

from tests.fuzz.readers import READERS
from tests.support.caps import cap

SMALL_FLOOD = 6000
"""Past Python's limits on recursion and on the digits of a number."""


class Input(NamedTuple):
    """A text, in a form that is short enough to print."""

    head: str
    unit: str = ""
    times: int = 0
    tail: str = ""

    def __str__(self):
        return self.head + self.unit * self.times + self.tail


class TooSlow(BaseException):
    """No parser catches this."""


def inputs(reader, chance, count):
    def nonsense(most):
        return "".join(chance.choices(reader.pieces, k=chance.randint(1, most)))

    for number in range(1, count + 1):
        text = chance.choice(reader.samples)
        for _ in range(chance.choice((1, 1, 2, 4))):
            at = chance.randint(0, len(text))
            head, tail = text[:at], text[at + chance.choice((0, 0, 1, 2, 8)) :]
            copied = text[chance.randint(0, len(text)) :][: chance.randint(1, 20)]
            unit = chance.choice(("", copied, nonsense(1), nonsense(3)))
            text = head + unit + tail
        if number % 10 == 0:
            line = chance.choice(text.splitlines(keepends=True) or [" "])
            unit = chance.choice((unit or line, head[-1:] or line, line, nonsense(1), nonsense(2)))
            size = reader.largest // chance.choice((1, 4)) if number % 100 == 0 else SMALL_FLOOD
            space = min(size, reader.largest) - len(text)
            yield Input(head, unit, space // len(unit.encode(errors="replace")), tail)
        else:
            yield Input(head + nonsense(20) if number % 5 == 1 else text)


def fuzz(reader, seed, size, patience):
    """How many inputs were accepted, and the first input for each place that failed."""
    counts, faults = Counter(), {}
    for made in inputs(reader, random.Random(seed), size):
        try:
            signal.setitimer(signal.ITIMER_PROF, patience)
            counts["accepted"] += reader.read(str(made))
            signal.setitimer(signal.ITIMER_PROF, 0)
        except (Exception, TooSlow) as error:
            signal.setitimer(signal.ITIMER_PROF, 0)
            counts["faults"] += 1
            *_, place = (f for f in traceback.extract_tb(error.__traceback__) if _is_ours(f))
            faults.setdefault(f"{type(error).__name__} at {place.filename}:{place.lineno}", made)
    return counts, faults


def _is_ours(frame):
    return "/control_room/" in frame.filename or frame.filename.endswith("readers.py")


def _too_slow(*_):
    raise TooSlow


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=3)
    parser.add_argument("--size", type=int, default=20_000, help="inputs for each parser")
    parser.add_argument("--largest", type=int, default=sys.maxsize, help="characters in a flood")
    parser.add_argument("--patience", type=float, default=5, help="processor seconds for one")
    parser.add_argument("--only", action="append", choices=READERS)
    options, failed = parser.parse_args(), False
    cap()
    signal.signal(signal.SIGPROF, _too_slow)
    for name in options.only or READERS:
        reader = READERS[name]._replace(largest=min(READERS[name].largest, options.largest))
        counts, faults = fuzz(reader, options.seed, options.size, options.patience)
        accepted, count = counts["accepted"], counts["faults"]
        print(
            f"{name:12}{options.size:9,} inputs{accepted:9,} accepted{count:6,} faults", flush=True
        )
        for place, made in faults.items():
            print(f"  {place}\n    {made!r}", flush=True)
            failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
