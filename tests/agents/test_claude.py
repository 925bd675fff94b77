"""The real Claude Code in a room, against a scripted model."""

import json
import re
from pathlib import Path

import pytest

from tests.agents.scripts import finish, rule, shell, type_into_pane, warnings
from tests.support.clis import saw, turns, use_claude

CLAUDE = {"cli": "claude"}
TOUCH = {
    "match": "make the file",
    "steps": [{"tool": "Bash", "input": {"command": "touch made.txt"}}, {"text": "Made it."}],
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


@pytest.mark.parametrize("way", ["plugin", "paste"])
def test_a_message_arrives_whole_and_attaches_no_file(site, way):
    model = use_claude(site, [])
    (site.project / ".env").write_text("SECRET=hunter2\n")
    site.up({"Bob": CLAUDE if way == "plugin" else without_plugin(site)})
    site.run("send", "Bob", "first line\nlook at @.env please")
    sent = site.wait_message(to="Bob", status="delivered")
    site.until(lambda: saw(model, f"Relay message from operator [{sent['id']}]: first line\nlook"))
    assert saw(model, "\\@.env") == (way == "paste")
    assert not saw(model, "hunter2")


def test_a_message_waits_while_a_request_is_open(site):
    use_claude(site, [TOUCH])
    site.up({"Bob": CLAUDE | {"task": "make the file"}})
    request = site.wait_request()
    sent = site.json("send", "Bob", "1 yes")
    assert (sent["status"], sent["reason"]) == ("queued", "Bob is waiting for an approval")
    site.run("deny", request["id"])
    site.wait_message(id=sent["id"], status="delivered")
    assert not (site.project / "made.txt").exists()


def test_the_conversation_survives_a_killed_room(site):
    model = use_claude(site, [{"match": "the word is", "steps": [{"text": "Remembered."}]}])
    site.up({"Bob": CLAUDE | {"task": "the word is quince"}})
    site.wait_screen("Bob", "Remembered.")
    site.wait_state("Bob", "idle")
    site.until(
        lambda: any(
            "Remembered." in p.read_text() for p in site.home.glob(".claude/projects/*/*.jsonl")
        )
    )
    site.kill_room()
    site.run("up", "-d")
    site.run("send", "Bob", "which word?")
    site.until(lambda: saw(model, "which word?"))
    asked = next(text for text in map(json.dumps, model.requests[::-1]) if "which word?" in text)
    assert asked.count("the word is quince") == 1
    assert len([p for p in site.processes() if "--resume" in p.cmdline()]) == 1
    assert not [p for p in site.processes() if "--session-id" in p.cmdline()]


def test_a_lost_conversation_starts_afresh_and_says_so(site):
    use_claude(site, [])
    site.up({"Bob": CLAUDE | {"task": "hello"}})
    site.wait_message(to="Bob", status="delivered")
    site.wait_state("Bob", "idle")
    site.run("down")
    for transcript in (site.home / ".claude" / "projects").rglob("*.jsonl"):
        transcript.unlink()
    site.run("up", "-d")
    site.until(lambda: "starts afresh" in str(site.call("status")["warnings"]))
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
    site.run("approve", request["id"], "--input", json.dumps(amended))
    finish(site, "Bob", "Planned.\nIn two lines.")
    assert saw(model, "User has approved")
    assert plan_file.read_text() == "First, the tests."

    site.run("send", "Bob", "split it")
    site.until(lambda: len(site.call("pending")) == 3)
    requests = {request["input"]["command"]: request for request in site.call("pending")}
    assert all(request["subagent"] for request in requests.values())
    site.run("approve", requests["mkfifo three"]["id"])
    site.until((site.project / "three").exists)
    site.run("deny", requests["mkfifo one"]["id"], "--reason", "not that one")
    site.run("approve", requests["mkfifo two"]["id"])
    site.until(lambda: (site.project / "two").exists() and saw(model, "not that one"))
    assert not (site.project / "one").exists()


def test_the_usage_limit_holds_mail_until_the_person_acts(site):
    use_claude(site, [rule("overdo it", {"error": 429})])
    site.up({"Bob": CLAUDE | {"task": "overdo it", "env": {"CLAUDE_CODE_MAX_RETRIES": "0"}}})
    site.until(lambda: site.agent("Bob")["detail"] == "usage limit")
    sent = site.json("send", "Bob", "still there?")
    assert sent["reason"] == "Bob has hit its usage limit"
    site.until(lambda: turns(site, "Bob")[0][0] != "working")
    [(status, text)] = turns(site, "Bob")
    assert (status, "scripted failure" in text) == ("error", True)
    outer = type_into_pane(site, "overdo it", "\x15")
    outer.until(lambda: site.messages(id=sent["id"], status="delivered"))
    assert "usage limit" not in warnings(site)
