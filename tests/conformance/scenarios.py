"""Holds a scenario for each column of the manual's table, which is given that column's cell.

A scenario fails if the CLI does less than the cell says, and also if it does more.
"""

import json

from control_room.cards.editing import edited_input
from control_room.model import Request
from tests.conformance.trial import NAME
from tests.support.clis import turns

DRAFT = "half a thought"


def deliver(trial, cell):
    site = trial.site
    (site.project / "notes.txt").write_text("hunter2\n")
    text = "say plum\n!touch shell.escape\n/clear is naïve, 日本語\nsee @notes.txt"
    trial.check_answered(trial.send(text), "plum")
    assert trial.last_prompts().replace("\\@", "@").count(text) == 1
    assert trial.saw(f"You are {NAME}, one of a team")
    assert not trial.saw("hunter2")
    assert not trial.made("shell.escape")


def draft(trial, cell):
    site = trial.site
    assert trial.row.screen == (cell != "no input")
    trial.say("plum")
    outer = trial.attach()
    if cell == "no input":
        outer.send("zz")
        trial.say("fig")
        assert "zz" not in trial.last_prompts().split()
        return
    outer.send(DRAFT)
    site.wait_screen(NAME, DRAFT)
    id = trial.send("say fig")
    if cell == "passes":
        trial.check_answered(id, "fig")
        site.wait_state(NAME, "idle")
    else:
        site.wait_message(id=id, status="queued", reason=f"{NAME} has a draft in its input")
    assert DRAFT in site.screen(NAME)
    assert not trial.saw(DRAFT)
    trial.press_until(outer, "\r", lambda: trial.saw(DRAFT))
    trial.check_answered(id, "fig")
    (line,) = [line for line in trial.last_prompts().splitlines() if DRAFT in line]
    assert "Relay message" not in line


def dialog(trial, cell):
    site = trial.site
    assert bool(trial.row.dialog) == (cell == "yes")
    request = trial.ask_to_make("in.dialog")
    id = trial.send("say fig\n1\ny\n")
    site.until(lambda: site.messages(id=id, status="queued")[0]["reason"])
    outer = trial.attach()
    assert site.call("pending") == [request]
    if cell == "yes":
        question, yes, _ = trial.row.dialog
        site.wait_screen(NAME, question)
        trial.press_until(outer, yes, lambda: question not in site.call("screen", agent=NAME))
    else:
        if trial.row.screen:
            outer.send("\r")  # It would accept a dialog.
            outer.idle(1)
        site.call("deny", id=request["id"])
    trial.check_answered(id, "fig")
    assert site.call("pending") == []
    assert trial.made("in.dialog") == (cell == "yes")


def allow(trial, cell):
    trial.site.call("approve", id=trial.ask_to_make("a.approved")["id"])
    trial.send("make a.by-rule")
    trial.until(lambda: ("ok", "Tried a.by-rule.") in turns(trial.site, NAME))
    assert trial.made("a.approved")
    assert trial.made("a.by-rule")
    assert trial.decisions_about("a.approved") == [("allow", "operator")]
    assert trial.decisions_about("a.by-rule") == [("allow", "rule")]


def deny(trial, cell):
    request = trial.ask_to_make("a.denied")
    trial.site.call("deny", id=request["id"], reason="not on a Friday")
    trial.send("make a.forbidden")
    trial.until(lambda: trial.decisions_about("a.forbidden"))
    trial.rest()
    assert trial.decisions_about("a.denied") == [("deny", "operator")]
    assert trial.decisions_about("a.forbidden") == [("deny", "rule")]
    assert not trial.made("a.denied")
    assert not trial.made("a.forbidden")
    assert trial.saw("not on a Friday") == (cell == "yes")
    assert cell == "yes" or request["note"], "the card must say that no reason is passed on"


def edit(trial, cell):
    site = trial.site
    request = trial.ask_to_make("a.original")
    fields = {key: request[key] for key in ("id", "agent", "tool", "input", "cli")}
    edited = edited_input(Request(**fields, created=0), "touch a.edited")
    if cell == "no":
        done = site.run("approve", request["id"], "--input", json.dumps(edited), status=1)
        assert "Deny it" in done.stderr
        site.call("deny", id=request["id"])
    else:
        site.call("approve", id=request["id"], input=edited)
        trial.until(lambda: trial.made("a.edited"))
    trial.rest()
    assert not trial.made("a.original")
    assert trial.made("a.edited") == (cell != "no")
    assert trial.redone == ({"touch a.edited"} if cell == "redo" else set())
    assert cell != "redo" or request["note"], "the card must say that the model has to redo it"


def interrupt(trial, cell):
    site = trial.site
    trial.send("take your time")
    trial.until(lambda: trial.saw("take your time") and site.agent(NAME)["state"] == "working")
    site.call("interrupt")
    trial.until(lambda: [status for status, _ in turns(site, NAME)] == ["interrupted"])
    site.call("resume")
    trial.say("plum")


def resume(trial, cell):
    trial.say("quince")
    trial.rest()
    trial.site.run("down")
    trial.site.run("up", "-d")
    trial.say("plum")
    assert trial.last_prompts().count("say quince") == (cell == "yes")
    assert trial.saw(f"You are {NAME}, one of a team")


def tokens(trial, cell):
    """Check the count for all that the agent has done, which includes a turn of several calls."""
    site, row = trial.site, trial.row
    if not trial.made("a.by-rule"):
        trial.send("make a.by-rule")
        trial.until(lambda: trial.made("a.by-rule"))
        trial.rest()
    requests = list(trial.model.requests)
    least = sum(row.tokens_in(r) for r in requests if row.purpose_of(r) not in row.unrecorded)

    def counted():
        return site.call("spending")[0]["spent"]["tokens"] or 0

    if cell == "yes":
        trial.until(lambda: counted() >= least)
        assert 0 < counted() <= sum(map(row.tokens_in, list(trial.model.requests)))
    elif cell == "some":
        assert 0 < trial.until(counted) < least
    else:
        assert counted() == 0 < least


CELLS = {
    deliver: ("yes",),
    draft: ("passes", "waits", "no input"),
    dialog: ("yes", "no"),
    allow: ("yes",),
    deny: ("yes", "no reason"),
    edit: ("yes", "redo", "no"),
    interrupt: ("yes",),
    resume: ("yes", "no"),
    tokens: ("yes", "some", "no"),
}
"""Each scenario, with the words that its column may hold."""
