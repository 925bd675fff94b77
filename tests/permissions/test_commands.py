"""Rules, the audit log and changed files, through the installed command."""

import json
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.asking import ask, outcome
from tests.support.site import LINUX, bot

RULES = {"allow": ["Bash(git *)"], "ask": ["Bash(git push *)"], "deny": ["Bash(git clean *)"]}


def bash(command):
    return "Bash", {"command": command}


def test_rules_of_the_user_the_room_and_the_agent_decide_and_are_audited(site):
    own = site.home / ".config/control-room/config.yaml"
    own.parent.mkdir(parents=True)
    own.write_text("permissions: {deny: [Bash(git gc *)]}")
    strict = bot("--osc", permissions={"deny": ["Bash(git commit *)", "Edit"]})
    site.up({"Bot": bot("--osc"), "Strict": strict}, permissions=RULES)
    lines = ("git commit", "git push", "git log && git clean -f", "git gc")
    assert [outcome(site, *bash(line)) for line in lines] == ["allow", "ask", "deny", "deny"]
    assert outcome(site, *bash("git commit"), "Strict") == "deny"
    letter = {"file_path": str(site.outbox("Strict") / "m"), "content": ""}
    assert outcome(site, "Write", letter, "Strict") == "allow"
    assert [(e["decision"], e["by"], e["rule"]) for e in site.json("audit", "--agent", "Bot")] == [
        ("allow", "rule", "Bash(git *)"),
        ("deny", "operator", None),
        ("deny", "rule", "Bash(git clean *)"),
        ("deny", "rule", "Bash(git gc *)"),
    ]


def test_an_edit_is_audited_with_both_inputs_and_cannot_pass_a_deny_rule(site):
    site.up({"Bot": bot("--osc")}, permissions=RULES)
    ask(site, *bash("make"))
    id = site.wait_request()["id"]
    refused = site.run("approve", id, "--input", '{"command": "git clean"}', status=1)
    assert "Bash(git clean *)" in refused.stderr
    site.run("approve", id, "--input", '{"command": "make test"}')
    site.run("down")
    site.run("up", "-d")
    (entry,) = site.json("audit", "make")
    assert (entry["input"], entry["edited_input"]) == (
        {"command": "make"},
        {"command": "make test"},
    )
    assert (entry["by"], entry["surface"]) == ("operator", "cli")


def test_nothing_is_allowed_that_could_not_be_stored(site):
    site.up({"Bot": bot("--osc")}, permissions=RULES)
    db = sqlite3.connect(site.database)
    db.execute(
        "CREATE TRIGGER full BEFORE UPDATE ON requests BEGIN SELECT RAISE(FAIL, 'full'); END"
    )
    db.close()
    ruled = ask(site, *bash("git status"), answer="ruled")
    site.until(ruled.exists)
    assert "allow" not in ruled.read_text()
    ask(site, *bash("make"))
    request = site.wait_request()
    assert "database" in site.run("approve", request["id"], status=1).stderr
    assert site.call("pending") == [request]


def test_kept_rules_last_and_can_be_revoked(site):
    site.up({"Bot": bot("--osc"), "Other": bot("--osc")})
    file = ask(site, *bash("make docs"), answer="first")
    id = site.wait_request()["id"]
    assert "would not allow" in site.run("approve", id, "--rule", "Bash(ls)", status=1).stderr
    site.run("approve", id, "--always")
    site.until(file.exists)
    site.run("down")
    tried = site.json("rules", "test", "Bash", '{"command": "make docs"}', "--agent", "Bot")
    assert (tried["decision"], tried["rule"]) == ("allow", "Bash(make docs)")
    site.run("up", "-d")
    assert [outcome(site, *bash("make docs"), name) for name in ("Bot", "Other")] == [
        "allow",
        "ask",
    ]
    site.run("rules", "revoke", site.json("rules", "list")[0]["id"])
    assert outcome(site, *bash("make docs")) == "ask"


def test_rules_test_explains_with_no_room(site):
    site.write({"Bot": bot()}, permissions=RULES | {"allow": ["Edit"]})
    said = site.run("rules", "test", "run_shell_command", '{"command": "sh -c \'git clean\'"}')
    assert said.stdout.startswith("deny: The deny rule Bash(git clean *) matches")
    assert site.json("rules", "test", "Write", '{"file_path": "agents.yaml"}')["decision"] == "ask"
    site.write({"Bot": bot()}, permissions={"allow": ["Bsah(ls)"]})
    assert "permissions.allow" in site.run("check", status=2).stderr


def test_a_child_inherits_its_parents_deny_rules(site):
    child = site.project / "child"
    child.write_text(f"#!/bin/sh\nexec {' '.join(bot('--osc')['command'])}\n")
    child.chmod(0o755)
    (site.project / "sub").mkdir()
    parent = bot("--osc", permissions={"deny": ["Read(secret/**)"]})
    site.up({"Bot": parent}, permissions={"allow": ["Spawn(Kid*)", "Read"]})
    (site.outbox("Bot") / "s").write_text(f"KIND: spawn\nNAME: Kid\nCLI: {child}\nCWD: sub\n")
    site.until(lambda: len(site.call("status")["agents"]) == 2)
    site.run("release", "Bot")
    call = json.dumps({"file_path": "../secret/key"})
    assert site.json("rules", "test", "Read", call, "--agent", "Kid")["decision"] == "deny"


@pytest.mark.skipif(not LINUX, reason="macOS cannot follow a process that far")
def test_what_a_pane_started_cannot_act_as_the_operator_even_detached(site):
    site.up({"Bot": bot("--osc"), "Other": bot("--osc")})
    ask(site, *bash("rm -rf /"))
    id = site.wait_request()["id"]
    command = f"{sys.executable} -m control_room -f {site.project}/agents.yaml"
    clean = f"setsid env -i HOME={site.home} PYTHONPATH={site.env['PYTHONPATH']}"
    for verb in (f"approve {id}", f"deny {id}", "reload", "down"):
        name = verb.split()[0]
        site.run("send", "Other", f"!do ({clean} {command} {verb} 2> {name}.said &)")
        said = site.project / f"{name}.said"
        site.until(lambda said=said: said.exists() and "Only the operator" in said.read_text())
    site.run("send", "Other", "!do control-room attach 2> attach.said")
    site.until(lambda: len(site.call("audit", agent="Other")) == 5)
    assert [request["id"] for request in site.call("pending")] == [id]


def test_reload_touches_only_what_changed(site):
    team = {"Same": bot("--osc"), "Changed": bot("--osc"), "Gone": bot("--osc")}
    site.up(team)
    before = {agent["name"]: agent["pid"] for agent in site.call("status")["agents"]}
    waiting = ask(site, *bash("git status"), "Same")
    site.wait_request()
    site.write(
        {
            "Same": bot("--osc", channels=["ops"]),
            "Changed": bot("--osc", env={"MODE": "new"}),
            "New": bot("--osc", task="welcome"),
        },
        permissions=RULES,
    )
    assert len(site.call("pending")) == 1
    done = site.json("reload")
    assert (done["started"], done["restarted"], done["closed"]) == (["New"], ["Changed"], ["Gone"])
    assert "+      MODE: new" in done["diff"]
    assert site.agent("Same")["pid"] == before["Same"]
    assert site.agent("Changed")["pid"] != before["Changed"]
    site.until(waiting.exists)
    site.run("send", "#ops", "hello")
    site.wait_message(to="Same", channel="ops", status="delivered")
    site.wait_message(to="New", body="welcome", status="delivered")
    (site.project / "agents.yaml").write_text("agents: [")
    site.run("reload", status=2)
    assert site.agent("Same")["pid"] == before["Same"]


def test_a_file_that_runs_more_or_asks_less_is_shown_before_it_is_run(site):
    site.up({"Bot": bot()}, permissions=RULES)
    site.run("down")
    site.up({"Bot": bot(role="harmless")}, permissions=RULES | {"allow": []}, theme="dark")
    site.run("down")
    site.write(
        {"Bot": bot(), "Evil": {"command": "touch ran; cat"}}, permissions={"allow": ["Bash"]}
    )
    said = site.run("up", "-d", status=1).stderr
    for text in ("+    command: touch ran", "Evil is new", "now allows Bash", "no longer denies"):
        assert text in said
    refusing = site.open()
    refusing.until("Start with these changes?")
    refusing.send("\r")
    assert refusing.exit_status() == 1
    assert not (site.project / "ran").exists()
    agreeing = site.open()
    agreeing.until("Start with these changes?")
    agreeing.send("y\r")
    agreeing.until("2 Evil")
    site.run("down")
    site.write({"Other": bot()})
    site.run("up", "-d", "--accept")


def test_init_offers_the_starter_rules(site):
    (site.top / "claude").symlink_to("/bin/cat")
    site.env["PATH"] = f"{site.top}:{site.env['PATH']}"
    (site.project / "package.json").touch()
    screen = site.open("init", "--cli", "claude", "--no-sandbox")
    screen.until("Use the starter rules?")
    screen.send("y\r")
    assert screen.exit_status() == 0
    assert site.json("rules", "test", "Bash", '{"command": "npm test"}')["decision"] == "allow"


def test_a_release_during_a_reload_does_not_stop_it(site):
    slow = {"command": "trap '' TERM HUP; echo ready; cat"}
    site.up({"B": slow})
    site.wait_screen("B", "ready")
    site.write({"B": slow | {"env": {"X": "1"}}, "D": {"command": "cat"}})
    digest = site.call("reload", env={})["digest"]
    with ThreadPoolExecutor() as pool:
        release = pool.submit(site.call, "release", agent="B")
        site.wait_state("B", "exited")
        assert site.call("reload", env={}, digest=digest)["started"] == ["D"]
        release.result()
