"""The real Claude Code in a room, against a scripted model."""

import json
import re
from pathlib import Path

from tests.agents.scripts import finish, rule, shell, type_into_pane, warnings
from tests.support.clis import saw, turns, use_claude

CLAUDE = {"cli": "claude"}
TOUCH = {
    "match": "make the file",
    "steps": [{"tool": "Bash", "input": {"command": "touch made.txt"}}, {"text": "Made it."}],
}
OUT_OF_CREDIT = {
    "error": 400,
    "body": {
        "error": {"type": "invalid_request_error", "message": "Your credit balance is too low"}
    },
}


def without_plugin(site):
    """A wrapper that drops our plugin, as a policy against plugins would."""
    script = site.project / "no-plugin"
    script.write_text(
        '#!/bin/sh\nfor word; do shift; if [ "$skip" ]; then skip=; '
        'elif [ "$word" = --plugin-dir ]; then skip=1; else set -- "$@" "$word"; fi; done\n'
        'exec claude "$@"\n'
    )
    script.chmod(0o755)
    return CLAUDE | {"command": [str(script)]}


def check_that_a_message_arrives_whole_and_attaches_no_file(site, model, mention):
    (site.project / ".env").write_text("SECRET=hunter2\n")
    id = site.call("send", to="Bob", text="the word is quince\nlook at @.env please")["id"]
    site.wait_message(id=id, status="delivered")
    whole = f"Relay message from operator [{id}]: the word is quince\nlook at {mention} please"
    site.until(lambda: saw(model, whole))
    assert not saw(model, "hunter2")


def test_without_the_plugin_a_message_is_pasted(site):
    model = use_claude(site, [])
    site.up({"Bob": without_plugin(site)})
    check_that_a_message_arrives_whole_and_attaches_no_file(site, model, "\\@.env")


def test_a_conversation_from_first_message_to_lost_record(site):
    rules = [TOUCH, rule("overdo it", OUT_OF_CREDIT), rule("still there", {"text": "Still here."})]
    model = use_claude(site, rules)
    site.up({"Bob": CLAUDE | {"env": {"CLAUDE_CODE_MAX_RETRIES": "0"}}})
    check_that_a_message_arrives_whole_and_attaches_no_file(site, model, "@.env")

    # An open request holds mail back.
    site.call("send", to="Bob", text="make the file")
    request = site.wait_request()
    sent = site.call("send", to="Bob", text="1 yes, overdo it")
    assert (sent["status"], sent["reason"]) == ("queued", "Bob is waiting for an approval")
    site.call("deny", id=request["id"])
    site.wait_message(id=sent["id"], status="delivered")
    assert not (site.project / "made.txt").exists()

    # So does the usage limit, until the person acts.
    site.until(lambda: site.agent("Bob")["detail"] == "usage limit")
    sent = site.call("send", to="Bob", text="still there?")
    assert sent["reason"] == "Bob has hit its usage limit"
    site.until(lambda: turns(site, "Bob")[-1][0] == "error")
    assert "Credit balance is too low" in turns(site, "Bob")[-1][1]
    outer = type_into_pane(site, "overdo it", "\x15")
    outer.until(lambda: turns(site, "Bob")[-1] == ("ok", "Still here."))
    assert "usage limit" not in warnings(site)

    # It survives a killed room.
    [record] = site.home.glob(".claude/projects/*/*.jsonl")
    site.until(lambda: "Still here." in record.read_text())
    site.kill_room()
    site.run("up", "-d")
    site.call("send", to="Bob", text="which word?")
    finish(site, "Bob", "OK")
    asked = next(text for text in map(json.dumps, model.requests[::-1]) if "which word?" in text)
    assert asked.count("the word is quince") == 1
    assert len(site.running("--resume")) == 1
    assert not site.running("--session-id")

    site.run("down")
    record.unlink()
    site.run("up", "-d")
    site.until(lambda: "starts afresh" in warnings(site))
    site.wait_state("Bob", "idle")


def test_silenced_hooks_are_reported(site):
    use_claude(site, [])
    (site.home / ".claude").mkdir()
    (site.home / ".claude" / "settings.json").write_text('{"disableAllHooks": true}')
    site.up({"Bob": CLAUDE})
    site.until(lambda: "hooks are not arriving" in str(site.call("status")["warnings"]))


def test_a_first_run_dialog_is_left_to_the_person(site):
    use_claude(site, [])
    state = json.loads((site.home / ".claude.json").read_text())
    (site.home / ".claude.json").write_text(json.dumps(state | {"projects": {}}))
    site.up({"Bob": CLAUDE | {"task": "hello"}})
    site.wait_state("Bob", "blocked")
    site.wait_message(to="Bob", status="queued", reason="Bob has a dialog open")
    screen = site.open("attach")
    screen.until("needs you · first-run dialog")
    screen.until("Bob waits in its pane")


def test_questions_plans_and_subagents_are_decided_in_the_queue(site):
    options = [{"label": name, "description": name} for name in ("Postgres", "SQLite")]
    question = {"question": "Which DB?", "header": "DB", "options": options, "multiSelect": False}
    helpers = [
        {"tool": "Agent", "input": {"description": name, "prompt": f"helper makes {name}"}}
        for name in ("one", "two", "three")
    ]
    ask = {"tool": "AskUserQuestion", "input": {"questions": [question]}}
    plan = {"tool": "ExitPlanMode", "input": {}}
    rules = [
        rule(r"\]: plan it", ask, plan, {"text": "Planned.\nIn two lines."}),
        rule(r"\]: split it", {"tools": helpers}),
        rule(r"^helper makes (\w+)", shell("claude", "mkfifo $1")),
    ]
    model = use_claude(site, rules)
    site.up({"Bob": CLAUDE | {"task": "plan it", "permission_mode": "plan"}})

    request = site.wait_request()
    # The CLI names a file for the plan, which a script cannot know beforehand.
    plan_file = Path(re.search(r"/tmp/[\w/.]+/plans/[\w-]+\.md", json.dumps(model.requests))[0])
    plan_file.parent.mkdir(exist_ok=True)
    plan_file.write_text("First, the schema.")
    assert "needs an answer" in site.run("approve", request["id"], status=1).stderr
    answered = request["input"] | {"answers": {"Which DB?": "SQLite"}}
    site.run("approve", request["id"], "--input", json.dumps(answered))
    request = site.wait_request()
    assert saw(model, '"Which DB?"="SQLite"')
    assert (request["tool"], request["input"]["plan"]) == ("ExitPlanMode", "First, the schema.")
    amended = request["input"] | {"plan": "First, the tests."}
    site.call("approve", id=request["id"], input=amended)
    finish(site, "Bob", "Planned.\nIn two lines.")
    assert saw(model, "User has approved")
    assert plan_file.read_text() == "First, the tests."

    site.call("send", to="Bob", text="split it")
    site.until(lambda: len(site.call("pending")) == 3)
    requests = {request["input"]["command"]: request for request in site.call("pending")}
    assert all(request["subagent"] for request in requests.values())
    site.call("approve", id=requests["mkfifo three"]["id"])
    site.until((site.project / "three").exists)
    site.call("deny", id=requests["mkfifo one"]["id"], reason="not that one")
    site.call("approve", id=requests["mkfifo two"]["id"])
    site.until(lambda: (site.project / "two").exists() and saw(model, "not that one"))
    assert not (site.project / "one").exists()


def test_ctrl_z_does_not_leave_it_suspended(site):
    model = use_claude(site, [])
    site.up({"Bob": CLAUDE})
    site.wait_state("Bob", "idle")
    screen = site.open()
    screen.until("❯")
    screen.send("\x1a")
    screen.idle(1)  # Once it is continued, nothing on its screen shows that it took the key.
    site.call("send", to="Bob", text="still there")
    screen.until(lambda: saw(model, "still there"), 15)
