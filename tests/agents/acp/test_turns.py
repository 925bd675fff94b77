"""An ACP agent's life and requests, with a scripted agent and with programs that are none."""

import json
import sys
from pathlib import Path

import pytest

from tests.agents.headless.support import ended, send, thread, turn
from tests.support.clis import turns


def scripted(*oddities, **settings):
    command = [sys.executable, str(Path(__file__).with_name("scripted.py")), *oddities]
    return {"cli": "acp", "command": command} | settings


def sent(site, method):
    lines = (site.project / "acp.log").read_text().split("\n")[:-1]
    return [entry for entry in map(json.loads, lines) if entry["method"] == method]


def prompts(site):
    return [[block["text"] for block in e["prompt"]] for e in sent(site, "session/prompt")]


def asking(call, **fields):
    return "ask " + json.dumps({"toolCall": {"toolCallId": "1"} | call} | fields)


def shell(command):
    return {"kind": "execute", "title": "Run it", "rawInput": {"command": command}}


def edit(*paths):
    diffs = [{"type": "diff", "path": str(p), "oldText": "a", "newText": "b"} for p in paths]
    return {"kind": "edit", "content": diffs}


def test_messages_cancelling_and_resuming(site):
    site.up({"Ann": scripted(permission_mode="plan")})

    # Text shows as it comes, and mail waits for the turn's end.
    send(site, "Ann", "wait")
    site.wait_screen("Ann", "  Half a senten")
    send(site, "Ann", "say plum")
    site.wait_message(body="say plum", status="queued", reason="Ann is working")
    site.call("cancelturn", agent="Ann")
    assert ended(site, "Ann", 2) == ("ok", "Said \x1b[31mplum.\n✓ done")
    assert turns(site, "Ann")[0] == ("interrupted", "The operator cancelled this turn.")
    assert site.wait_message(body="say plum", status="delivered")["attempts"] == 1
    assert "plum" in site.wait_message(from_="Ann", to="operator")["body"]
    screen = site.screen("Ann")
    assert "\n  Said plum.\n  ✓ done\n✓ done" in screen
    assert "Not an ACP message: Loading plugins..." in screen

    (instructions, _), (_,) = prompts(site)
    assert instructions.startswith("You are Ann")
    (opened,) = sent(site, "session/new")
    assert opened["cwd"] == str(site.project)
    assert [server["name"] for server in opened["mcpServers"]] == ["control-room"]
    assert [entry["modeId"] for entry in sent(site, "session/set_mode")] == ["plan"]
    usage = {"input_tokens": 20, "output_tokens": 10, "total_cost_usd": 0.5}
    site.until(lambda: thread(site, "Ann")["usage"] == usage)

    assert turn(site, "Ann", "stop max_tokens") == (
        "error",
        "The model reached its limit of tokens.",
    )
    status, text = turn(site, "Ann", "fail No such model")
    assert (status, text.endswith("failed: No such model")) == ("error", True)

    # A process that dies takes its children with it, and the next one resumes in silence.
    status, text = turn(site, "Ann", "die")
    assert (status, "status 3" in text, "out of memory" in text) == ("error", True, True)
    assert not site.running("sleep", "601")
    assert turn(site, "Ann", "say fig")[0] == "ok"
    assert [e["sessionId"] for e in sent(site, "session/load")] == [thread(site, "Ann")["session"]]
    assert "Replayed" not in site.screen("Ann")
    assert len(prompts(site)[-1]) == 1


def test_requests_go_to_the_rules_and_the_queue(site):
    rules = {"allow": ["Bash(ls *)", "Edit(**)", "UnknownTool"], "deny": ["Bash(rm *)", "Edit(k)"]}
    site.up({"Ann": scripted()}, permissions=rules)

    def answer(call, **fields):
        return turn(site, "Ann", asking(call, **fields))[1]

    def queued(call):
        count = len(turns(site, "Ann"))
        send(site, "Ann", asking(call))
        return site.wait_request(), lambda: ended(site, "Ann", count + 1)[1]

    assert answer(shell("ls -l")) == answer(edit("a")) == "allow_once"
    title_only = {"kind": "execute", "title": "rm -r x"}
    for call in (shell("rm -r x"), title_only, edit("a", "k")):
        assert answer(call) == "reject_once"
        assert "The deny rule" in prompts(site)[-1][0]
    always = [{"optionId": "a", "kind": "allow_always", "name": "Always"}]
    assert answer(shell("ls -l"), options=always) == "cancelled"
    assert "no way to allow it once" in site.screen("Ann")

    # No allow rule, and no place in the outbox, lets through what we cannot read whole.
    outbox_first = edit(site.outbox("Ann") / "m", "b")
    for call in (title_only | {"title": "ls -l"}, {"content": 7}, edit("a", "b"), outbox_first):
        request, result = queued(call)
        assert "no rule can allow it" in request["why"]
        site.call("approve", id=request["id"])
        assert result() == "allow_once"

    request, result = queued(shell("make"))
    assert (request["tool"], request["input"]) == ("Bash", {"command": "make"})
    site.call("deny", id=request["id"], reason="not today")
    assert result() == "reject_once"
    assert prompts(site)[-1] == ["About your call `Run it`: The operator denied this: not today"]

    request, result = queued(shell("make"))
    site.call("cancelturn", agent="Ann")
    assert result() == "The operator cancelled this turn."
    assert site.call("pending") == []


def test_a_program_that_is_no_agent_fails_its_message_with_the_fix(site):
    commands = {
        "Echo": ["cat"],
        "Usage": "echo Usage: tool; echo bad flag >&2; exit 2",
        "Flood": ["yes", "junk"],
        "Mute": ["sleep", "602"],
        "Absent": ["no-such-agent"],
    }
    agents = {name: {"cli": "acp", "command": command} for name, command in commands.items()}
    site.up(agents, sandbox=True)
    for name in ("Echo", "Usage", "Flood"):
        status, text = turn(site, name, "hello")
        assert (status, "did not start as an ACP agent" in text) == ("error", True)
        site.wait_message(to=name, status="failed")
    assert "status 2 and gave no result. bad flag" in turns(site, "Usage")[0][1]
    assert "Not an ACP message: Usage: tool" in site.screen("Usage")
    assert "no-such-agent is not installed, or not on PATH. Install it.\n" in site.screen("Absent")

    send(site, "Mute", "hello")
    site.until(lambda: site.running("602"))
    site.call("cancelturn", agent="Mute")
    assert ended(site, "Mute", 1)[0] == "interrupted"
    site.wait_message(to="Mute", status="failed")
    assert not site.running("602") + site.running("junk")
    assert not site.agent("Echo")["confined"]
    assert "An ACP agent has no sandbox" in site.agent("Echo")["sandbox_problem"]

    site.write({"Ann": {"cli": "acp"}})
    assert "needs one, such as [gemini, --acp]" in site.run("check", status=2).stderr


@pytest.mark.conformance
def test_a_login_a_hang_and_a_lost_conversation(site):
    site.up({"Ann": scripted("login"), "Max": scripted(model="big")})
    assert "needs a login" in turn(site, "Ann", "say one")[1]
    site.wait_message(body="say one", status="failed")
    (site.project / "logged-in").touch()

    send(site, "Ann", "hang")
    site.wait_screen("Ann", "Hanging.")
    site.call("cancelturn", agent="Ann")
    assert ended(site, "Ann", 2)[0] == "interrupted"
    assert not site.running("login")

    (site.project / "lost").touch()
    assert turn(site, "Ann", "say two")[0] == "ok"
    assert "could not be resumed" in site.warnings()
    assert prompts(site)[-1][0].startswith("You are Ann")

    assert turn(site, "Max", "hi") == ("error", "The agent does not offer `model: big`. Remove it.")


@pytest.mark.conformance
def test_a_multi_threaded_agent_keeps_no_process_and_no_conversation(site):
    site.up({"Max": scripted("apart", mode="multi-threaded")})
    for word in ("one", "two"):
        assert turn(site, "Max", f"say {word}")[0] == "ok"
        assert not site.running("apart")
    assert [len(blocks) for blocks in prompts(site)] == [2, 2]
    assert len({each["session"] for each in site.call("threads", agent="Max")}) == 2
