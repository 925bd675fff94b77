"""Messages and answers with the real CLIs, when a person or a hook of theirs steps in."""

import contextlib
import json
import sqlite3
import sys
import time

import psutil
import pytest

from tests.agents.scripts import EACH_CLI, USE, finish, room_tool, rule
from tests.agents.test_claude import without_plugin
from tests.support.clis import saw, slow, turns, use_claude, use_gemini

SLOW = rule(r"\]: take your time", {"text": "Late.", "delay": 60})
ECHO = rule(r"\]: say (\w+)", {"text": "Said $1."})

USERS_HOOK = """
import json, sys
event = json.load(sys.stdin)
if event["hook_event_name"] in ("UserPromptSubmit", "BeforeAgent"):
    objection = "No secrets here" if "password" in event["prompt"] else ""
else:
    reply = event.get("last_assistant_message") or event.get("prompt_response") or ""
    objection = "Check your work" if reply.endswith("A guess.") else ""
sys.stderr.write(objection)
sys.exit(2 if objection else 0)
"""


def add_users_hooks(site, cli):
    """Give the user a hook that refuses prompts and one that sends the model back.

    Returns the flags with which the CLI runs them.
    """
    script = site.top / "hook.py"
    script.write_text(USERS_HOOK)
    entry = [{"hooks": [{"type": "command", "command": f"{sys.executable} -IS {script}"}]}]
    events = ("BeforeAgent", "AfterAgent") if cli == "gemini" else ("UserPromptSubmit", "Stop")
    path = site.home / f".{cli}" / ("hooks.json" if cli == "codex" else "settings.json")
    path.parent.mkdir(exist_ok=True)
    settings = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(settings | {"hooks": dict.fromkeys(events, entry)}))
    return ["--dangerously-bypass-hook-trust"] if cli == "codex" else []


def answer_to(site, text):
    """Return the answer that a sender gets who waits for one."""
    return site.run("send", "Bob", text, "--await", "30s").stdout.strip()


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


@pytest.mark.parametrize("cli", EACH_CLI)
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


@pytest.mark.parametrize("way", [*EACH_CLI, slow("claude by paste")])
def test_the_users_hooks_refuse_a_prompt_and_send_the_model_back(site, way):
    cli = way.split()[0]
    guess, sure = {"text": "A guess."}, {"text": "Sure."}
    rules = [rule(r"\]: work it out", guess, sure), rule("Check your", sure)]
    model = USE[cli](site, [ECHO, *rules])
    agent = without_plugin(site) if way != cli else {"cli": cli}
    site.up({"Bob": agent | {"args": add_users_hooks(site, cli)}})

    # Claude Code reports a refusal in one way before its first turn, and in another after it.
    for text in ("the password is one", "the password\nis\nnow\ntwo"):
        id = site.call("send", to="Bob", text=text)["id"]
        assert "No secrets here" in site.wait_message(id=id, status="failed")["reason"]
        told = site.wait_message(from_="system", to="operator")["body"]
        assert id in told
        assert "refused the prompt" in told
        site.until(lambda: turns(site, "Bob")[-1][0] == "error")
        assert not saw(model, text)

        assert answer_to(site, "work it out") == "Sure."
        finish(site, "Bob", "Sure.")
    assert [status for status, _ in turns(site, "Bob")] == ["error", "ok"] * 2


def test_claude_codes_answer_waits_for_a_subagent_but_not_for_a_server(site):
    def helper(prompt):
        return {"tool": "Agent", "input": {"description": "Helper", "prompt": prompt}}

    started, done = {"text": "Started a helper."}, {"text": "The helper is done."}
    serve = {"tool": "Bash", "input": {"command": "sleep 600", "run_in_background": True}}
    ask = room_tool("claude", "send", to="operator", text="which port?", **{"await": "1m"})
    rules = [
        rule(r"\]: delegate", helper("slow job"), started, done),
        rule("^slow job", {"text": "It is 42.", "delay": 2}),
        rule(r"\]: serve", serve, {"text": "Serving."}),
        rule(r"\]: ask", ask, {"text": "Asked."}),
        SLOW,
        ECHO,
    ]
    model = use_claude(site, rules)
    short = {"MCP_TOOL_TIMEOUT": "1000", "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT": "1000"}
    site.up({"Bob": {"cli": "claude", "env": short}}, permissions={"allow": ["Bash(sleep *)"]})

    assert answer_to(site, "delegate") == "The helper is done."
    assert answer_to(site, "serve") == "Serving."
    assert answer_to(site, "delegate") == "The helper is done."
    begin_slow_turn(site, model, "while it serves")
    site.run("interrupt")
    site.until(lambda: turns(site, "Bob")[-1][0] == "interrupted")
    site.call("resume")
    check_that_mail_arrives(site, "plum")

    # A tool of the room's outlasts the CLI's own time-outs.
    site.call("send", to="Bob", text="ask")
    asked = site.wait_message(body="which port?")["created"]
    site.until(lambda: time.time() > asked + 2)
    site.call("send", to="Bob", text="port 8123")
    finish(site, "Bob", "Asked.")
    assert saw(model, "port 8123")


@pytest.mark.conformance
def test_gemini_cli_keeps_its_instructions_when_its_conversation_is_replaced(site):
    long_reply = rule(r"\]: go on", {"text": "On.", "usage": {"promptTokenCount": 90_000}})
    model = use_gemini(site, [ECHO, long_reply])
    site.up({"Bob": {"cli": "gemini"}})
    for _ in range(2):
        answer_to(site, "go on")
    outer = site.open("attach")
    outer.until("Type your message")
    for command, word in (("/compress", "plum"), ("/clear", "pear")):
        outer.send(command)
        site.until(lambda: site.agent("Bob")["detail"] == "draft")
        outer.send("\r")
        if command == "/compress":
            site.wait_screen("Bob", "compressed from")
        else:
            site.until(lambda: "Said plum" not in site.call("screen", agent="Bob", history=False))
        check_that_mail_arrives(site, word)
        request = json.dumps(next(r for r in model.requests if f"say {word}" in json.dumps(r)))
        assert "<hook_context>You are Bob" not in request
        assert "You are Bob, one of a team" in request


@pytest.mark.parametrize("cli", ["claude", slow("codex")])
def test_a_kill_at_the_receipt_leaves_the_message_under_unfinished(site, cli):
    model = USE[cli](site, [rule(r"\]: warm up", {"text": "Warm.", "delay": 1}), SLOW])
    site.up({"Bob": {"cli": cli}})
    room = psutil.Process(site.call("status")["pid"])
    # It follows a turn closely, while the write of that turn's end waits for its tokens.
    site.wait_message(id=site.call("send", to="Bob", text="warm up")["id"], status="delivered")
    id = site.call("send", to="Bob", text=f"take your time{', and so on' * 300}, to the end")["id"]
    deadline = time.monotonic() + 30
    while stored(site, f"SELECT status FROM messages WHERE id = '{id}'") != [("delivered",)]:
        assert time.monotonic() < deadline
    room.kill()
    site.until(lambda: room not in site.processes())

    site.run("up", "-d")
    assert any(id in leftover["text"] for leftover in site.call("status")["leftovers"])
    site.run("continue")
    site.until(lambda: saw(model, "to the end\nCheck what is already done"))


@pytest.mark.parametrize("cli", EACH_CLI)
def test_a_headless_agents_refused_prompt_fails_its_message(site, cli):
    USE[cli](site, [])
    site.up({"Bob": {"cli": cli, "headless": True, "cwd": ".", "args": add_users_hooks(site, cli)}})
    id = site.call("send", to="Bob", text="the password is one")["id"]
    assert "refused the prompt" in site.wait_message(id=id, status="failed")["reason"]
    site.until(lambda: turns(site, "Bob")[-1][0] == "error")
    [told] = site.messages(to="operator")
    assert id in told["body"]
