"""Messages and answers with the real CLIs, when a person or a hook of theirs steps in."""

import contextlib
import json
import sqlite3

import pytest

from tests.agents.scripts import USE, finish, rule
from tests.support.clis import saw, turns

SLOW = rule(r"\]: take your time", {"text": "Late.", "delay": 60})
ECHO = rule(r"\]: say (\w+)", {"text": "Said $1."})


def stored(site, query):
    with contextlib.closing(sqlite3.connect(site.database)) as database:
        return database.execute(query).fetchall()


def begin_slow_turn(site, model, text):
    site.call("send", to="Bob", text=f"take your time, {text}")
    site.until(lambda: saw(model, text.splitlines()[-1]), 60)


def check_that_mail_arrives(site, word):
    id = site.call("send", to="Bob", text=f"say {word}")["id"]
    finish(site, "Bob", f"Said {word}.")
    assert site.wait_message(id=id, status="delivered")["attempts"] == 1
    assert stored(site, "SELECT input FROM turns ORDER BY seq")[-1][0].count("Relay message") == 1


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_mail_arrives_after_an_interrupt_and_spares_a_draft(site, cli):
    model = USE[cli](site, [ECHO, SLOW])
    site.up({"Bob": {"cli": cli}})
    # Claude Code gets the second by paste, and puts it back in its input when it is interrupted.
    for text in ("first of all", "one\ntwo\nthree\nfour\nand five"):
        begin_slow_turn(site, model, text)
        site.run("interrupt")
        site.until(lambda: turns(site, "Bob")[-1][0] == "interrupted")
        site.call("resume")
    check_that_mail_arrives(site, "plum")

    outer = site.open("attach")
    for text in ("once more", "and again"):
        begin_slow_turn(site, model, text)
        outer.until(text)
        outer.send("\x1b")
        site.until(lambda: turns(site, "Bob")[-1][0] == "interrupted")
    check_that_mail_arrives(site, "pear")

    begin_slow_turn(site, model, "for the last time")
    outer.send("my own words")
    site.wait_screen("Bob", "my own words")
    site.run("interrupt")
    site.call("resume")
    id = site.call("send", to="Bob", text="say fig")["id"]
    site.wait_message(id=id, status="queued", reason="Bob has a draft in its input")
    outer.send("\r")
    finish(site, "Bob", "Said fig.")
    assert '"my own words"' in json.dumps(model.requests).replace("\\n", "")
