import re
import subprocess
import sys

from tests.fuzz.readers import READERS, TOP

# Each stands in for a parser, in the way that one could go wrong.
BROKEN = """
import re, sys
from tests.fuzz import readers, run
readers.parse = lambda data: int(data)
readers.inline.find = lambda text: re.match("(a+)+b", "a" * 99)
readers.syntax.tidy = lambda text: text + "x"
run.main()
"""


def python(*words):
    return subprocess.run([sys.executable, *words], cwd=TOP, capture_output=True, text=True)


def test_a_short_run_finds_no_fault_and_gets_past_each_parsers_first_check():
    done = python("-m", "tests.fuzz.run", "--size", "300", "--largest", "20000")
    assert done.returncode == 0, done.stdout + done.stderr
    accepted = [int(count) for count in re.findall(r"(\d+) accepted", done.stdout)]
    assert len(accepted) == len(READERS)
    assert all(10 < count < 290 for count in accepted), done.stdout


def test_it_sees_a_crash_a_stall_and_a_broken_rule():
    only = [f"--only={name}" for name in ("outbox", "inline", "rules")]
    done = python("-c", BROKEN, "--size=1", "--patience=0.2", *only)
    assert done.returncode == 1
    assert re.findall(r"(\w+) at ", done.stdout) == ["ValueError", "TooSlow", "AssertionError"]
