"""Lines are judged, then run by a real bash that can find only two stub programs."""

import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from control_room.rules import shell
from tests.rules.support import bash, outcome

BASH = shutil.which("bash")
STUB = """#!/bin/sh
line=${0##*/}
for word; do line="$line|$word"; done
printf '%s\\0' "$line" >> "$LOG"
"""
NOISE = [*" \n;|&'\"\\`(){}#$=,", "\\\n", "$(", "${x:-", "$'", "2>&1", ">out", "<<E\n", "\nE\n"]
NESTS = [
    "ok; @", "ok && @", "ok | ok | ok x\n@", "ok $(@)", 'ok "$(@)"', "ok `@`", "(@)", "{ @; }",
    "ok '@'", 'ok "@"', "ok # @", "ok <<E\n$(@)\nE\n", "ok <<'E'\n@\nE\n", "eval '@'", "ok @",
    "if ok; then @; fi", "for x in a; do @; done", "case a in a) @;; esac", "ok ${x:-$(@)}",
    "ok \"$(cat <<'E'\n@\nE\n)\"",
]  # fmt: skip


@st.composite
def lines(draw):
    line = draw(st.sampled_from(["bad x", "ok x"]))
    for nest in draw(st.lists(st.sampled_from(NESTS), max_size=3)):
        line = nest.replace("@", line)
    for noise in draw(st.lists(st.sampled_from(NOISE), max_size=2)):
        at = draw(st.integers(0, len(line)))
        line = line[:at] + noise + line[at:]
    return line


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    stubs, folder = tmp_path_factory.mktemp("stubs"), tmp_path_factory.mktemp("folder")
    for name in ("ok", "bad"):
        (stubs / name).write_text(STUB)
        (stubs / name).chmod(0o755)
    log = stubs / "log"

    def run(line):
        """The commands that ran, and the files that appeared."""
        log.write_text("")
        subprocess.run(
            [BASH, "--norc", "-c", line],
            cwd=folder,
            env={"PATH": str(stubs), "LOG": str(log)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=20,
        )
        files = list(folder.iterdir())
        for file in files:
            file.unlink()
        return log.read_text(errors="replace").split("\0")[:-1], files

    return run


@settings(derandomize=True, max_examples=400, deadline=None)
@given(lines())
def test_what_bash_runs_is_never_missed(run, line):
    ran, files = run(line)
    if any(command.split("|")[0] == "bad" for command in ran):
        assert outcome(bash(line), allow=["Bash"], deny=["Bash(bad *)"]) in ("deny", "ask")
        assert outcome(bash(line), allow=["Bash(ok *)"]) == "none"
    if files:
        assert outcome(bash(line), allow=["Bash"]) == "none"


WORD_PIECES = [
    "a", "é", " ", "\\ ", "\\\n", "\\a", "\\\\", "''", "'a \\'", '"a\\b\\"\\$"', "$'\\x41\\n\\''",
    "{a,b}", "{}", "{", "}", ",", "'{'", "#", "=", "-",
]  # fmt: skip


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(WORD_PIECES), max_size=6))
def test_words_are_the_ones_bash_passes(run, pieces):
    text = "ok " + "".join(pieces)
    line = shell.read(text, check=False)
    if not line.doubt and all(word.fixed for word in line.commands[0].words):
        assert run(text)[0] == ["|".join(w.text for w in c.words) for c in line.commands]
