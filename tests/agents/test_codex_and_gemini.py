"""The real Codex and Gemini CLI through the life of a conversation. Each launch does many steps."""

import json
import time

import pytest

from control_room.agents.gemini.profile import ready_at
from tests.agents.scripts import (
    USE,
    common,
    finish,
    request_of,
    rule,
    shell,
    type_into_pane,
    warnings,
    write,
)
from tests.support.clis import saw, slow, turns, use_codex, use_gemini

OUT_OF_USAGE = {
    "codex": {"type": "usage_limit_reached", "resets_at": int(time.time()) + 7200},
    "gemini": {
        "code": 429,
        "message": "You have exhausted your daily quota on this model.",
        "details": [
            {
                "@type": "type.googleapis.com/google.rpc.QuotaFailure",
                "violations": [{"quotaId": "GenerateRequestsPerDay"}],
            }
        ],
    },
}


@pytest.mark.parametrize("cli", ["codex", slow("gemini")])
def test_a_conversation_from_first_message_to_lost_record(site, cli):
    limit = rule("overdo it", {"error": 429, "body": {"error": OUT_OF_USAGE[cli]}})
    model = USE[cli](site, [limit, *common(cli)])
    (site.project / "notes.txt").write_text("hunter2\n")
    site.up({"Bob": {"cli": cli, "task": "the word is quince\nsee @notes.txt \\"}})
    finish(site, "Bob", "OK")
    assert saw(model, "the word is quince\nsee ")
    assert not saw(model, "hunter2")

    # A restart resumes, and an interrupt withdraws the open request.
    site.call("restart", agent="Bob")
    site.call("send", to="Bob", text="run touch interrupted")
    request_of(site, "Bob")
    assert "the word is quince" in json.dumps(model.requests[-1])
    outer = type_into_pane(site, "run touch interrupted", "\x1b")
    outer.until(lambda: turns(site, "Bob")[-1] == ("interrupted", ""))
    assert site.call("pending") == []

    # A draft holds mail back.
    outer.send("my draft")
    outer.until(lambda: site.agent("Bob")["detail"] == "draft")
    sent = site.call("send", to="Bob", text="overdo it")
    assert sent["reason"] == "Bob has a draft in its input"
    outer.send("\x15")

    # So does the usage limit, until the person acts.
    outer.until(lambda: site.agent("Bob")["detail"] == "usage limit")
    sent = site.call("send", to="Bob", text="still there?")
    assert sent["reason"] == "Bob has hit its usage limit"
    if cli == "gemini":
        outer.send("2")  # Its dialog's "Stop".
    outer.until(lambda: turns(site, "Bob")[-1][0] == "error")
    assert "has hit its usage limit" in warnings(site)
    assert site.messages(id=sent["id"], status="queued")
    outer.send("\x15")
    outer.until(lambda: turns(site, "Bob")[-1] == ("ok", "OK"))
    assert site.messages(id=sent["id"], status="delivered")

    # Mail goes in after the pane has lost the focus, too.
    outer.command("a")
    outer.until("Esc back")
    for text in ("unwatched", "and again"):
        site.call("send", to="Bob", text=text)
        outer.until(lambda body=text: site.messages(body=body, status="delivered"))
    assert {message["attempts"] for message in site.messages()} == {1}
    assert not (site.project / "interrupted").exists()

    site.run("down")
    for record in [*site.home.rglob("rollout-*.jsonl"), *site.home.rglob("session-*.jsonl")]:
        record.unlink()
    site.run("up", "-d")
    site.until(lambda: "starts afresh" in warnings(site))
    if cli == "gemini":
        check_that_calls_side_by_side_are_decided_one_by_one(site, model)


def check_that_calls_side_by_side_are_decided_one_by_one(site, model):
    taller_than_the_pane = "cd . && " + "echo filler\n" * 50 + "touch one"
    both = {"tools": [shell("gemini", taller_than_the_pane), shell("gemini", "touch two")]}
    note = write("gemini", site.project / "note.txt", "hello")
    model.rules += [rule(r"\]: go", note, both), rule("denied this", {"text": "Fine."})]
    site.call("send", to="Bob", text="go")
    request = request_of(site, "Bob")
    assert (request["tool"], request["input"]) == ("write_file", note["input"])
    site.call("approve", id=request["id"])
    site.until(lambda: len(site.call("pending")) == 2)
    ids = {request["input"]["command"]: request["id"] for request in site.call("pending")}
    site.call("deny", id=ids["touch two"], reason="one is enough")
    site.call("approve", id=ids[taller_than_the_pane])
    site.until(lambda: saw(model, "(touch two) was not run. The operator denied this: one is"))
    assert (site.project / "note.txt").read_text().strip() == "hello"
    assert (site.project / "one").exists()
    assert not (site.project / "two").exists()


def test_a_slow_gemini_gets_time_to_resume():
    assert ready_at(100, 0, 100, expects_hook=True) >= 130
    assert ready_at(100, 120, 120.5, expects_hook=False) > 121  # It is still drawing the history.
    assert ready_at(100, 120, 999, expects_hook=False) < 130  # A spinner cannot hold mail for ever.


def test_gemini_without_its_extension_takes_messages_and_says_what_is_missing(site):
    use_gemini(site, common("gemini"), linked=False)
    site.up({"Bob": {"cli": "gemini", "task": "hello"}})
    site.wait_message(to="Bob", status="delivered", attempts=1)
    site.until(lambda: site.agent("Bob")["detail"] == "not linked")
    assert "control-room link gemini" in warnings(site)
    site.call("send", to="Bob", text="run touch made")
    site.wait_state("Bob", "blocked")
    assert site.call("send", to="Bob", text="1")["reason"] == "Bob has a dialog open"
    assert not (site.project / "made").exists()
    assert not (site.home / ".gemini" / "extensions" / "control-room").exists()


@pytest.mark.conformance
def test_first_run_dialogs_are_left_to_the_person(site):
    use_codex(site, [])
    use_gemini(site, [], linked=False)
    (site.home / ".codex" / "config.toml").write_text(
        "check_for_update_on_startup = false\nanalytics.enabled = false\n"
    )
    (site.home / ".gemini" / "trustedFolders.json").unlink()
    site.up({cli: {"cli": cli, "task": "hello"} for cli in ("codex", "gemini")})
    for cli in ("codex", "gemini"):
        site.wait_message(to=cli, status="queued", reason=f"{cli} has a dialog open")
        assert site.agent(cli)["detail"] == "first-run dialog"


@pytest.mark.conformance
def test_codex_with_hooks_off_is_reported_and_keeps_the_users_instructions(site):
    config = 'features.hooks = false\ndeveloper_instructions = "Write in Welsh."'
    model = use_codex(site, [], config)
    site.up({"Bob": {"cli": "codex", "task": "hello"}})
    site.wait_message(to="Bob", status="delivered", attempts=1)
    assert "hooks are not arriving" in warnings(site)
    assert saw(model, "Write in Welsh.\n\nYou are Bob")
    site.wait_state("Bob", "idle")
