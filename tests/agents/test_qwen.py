"""What is particular to Qwen Code. The conformance suite holds what it shares with other CLIs."""

import json

import pytest

from control_room.agents.pasted import escape_mentions
from control_room.agents.qwen import screen, settings
from control_room.agents.qwen.checks import QwenChecks
from control_room.agents.qwen.record import QwenRecord
from control_room.agents.refused_prompt import reason_on_screen
from control_room.agents.usage import ReadPosition
from control_room.model.spending import Tokens
from control_room.vendors.calls import parse_call
from tests.agents.scripts import ended, rule, turn_for
from tests.support.clis import many_turns, saw
from tests.support.qwen import use_qwen

LINE = "─" * 30


def shell(command):
    return {"tool": "run_shell_command", "input": {"command": command}}


SCRIPT = [
    rule(r"\]: run (.*)", shell("$1"), {"text": "Tried."}),
    rule(r"\]: read (.*)", {"tool": "read_file", "input": {"file_path": "$1"}}, {"text": "Read."}),
    rule(
        r"\]: report",
        {"tool": "mcp__control-room__send", "input": {"to": "operator", "text": "by tool"}},
    ),
    rule(
        r"\]: write (.*)",
        {"tool": "write_file", "input": {"file_path": "$1", "content": "TO: operator\n\nby file"}},
    ),
    rule(r"\]: wait", {"text": "Late.", "delay": 600}),
    rule(r"\]: fail", {"error": 400}),
]


def hooks(event, command):
    return {event: [{"hooks": [{"type": "command", "command": command}]}]}


@many_turns
def test_the_users_settings_and_the_rooms_rules_both_hold(site):
    model = use_qwen(
        site,
        SCRIPT,
        permissions={"deny": ["Bash(touch theirs)"]},
        hooks=hooks("Stop", "touch by-user"),
    )
    defaults = site.top / "defaults.json"
    defaults.write_text(json.dumps({"hooks": hooks("Stop", "touch by-system")}))
    files = [defaults, site.home / ".qwen/settings.json"]
    before = [file.read_text() for file in files]
    (site.project / "secret").write_text("hunter2")
    rules = {"allow": ["Bash(touch *)"], "deny": ["Read(secret)"], "ask": ["Bash(ls *)"]}
    agent = {"cli": "qwen", "env": {settings.DEFAULTS_VARIABLE: str(defaults)}}
    site.up({"Bob": agent}, permissions=rules)

    assert turn_for(site, "run touch theirs") == ("ok", "Tried.")
    assert not (site.project / "theirs").exists()
    assert turn_for(site, f"read {site.project}/secret") == ("ok", "Read.")
    assert not saw(model, "hunter2")

    site.call("send", to="Bob", text="run ls -a")  # Qwen Code would not ask about this.
    request = site.wait_request()
    assert "told to make yours" in request["note"]
    site.call("approve", id=request["id"], input={"command": "ls -l"})
    assert ended(site, 2) == ("ok", "Tried.")
    assert saw(model, 'already approved: {"command": "ls -l"}')

    turn_for(site, "report")
    turn_for(site, f"write {site.outbox('Bob')}/note")
    site.until(lambda: [m["body"] for m in site.messages(to="operator")] == ["by tool", "by file"])
    assert (site.project / "by-user").exists()
    assert (site.project / "by-system").exists()
    assert [file.read_text() for file in files] == before


@pytest.mark.conformance
def test_a_message_waits_for_shell_mode_to_end_and_an_interrupt_leaves_no_draft(site):
    use_qwen(site, SCRIPT)
    site.up({"Bob": {"cli": "qwen"}}, permissions={"ask": ["Bash(ls *)"]})
    status, text = turn_for(site, "fail")
    assert (status, "scripted failure" in text) == ("error", True)
    outer = site.open("attach")
    outer.until(outer.shows_room)
    outer.command("1")
    outer.send("!")
    site.until(lambda: site.agent("Bob")["detail"] == "shell mode")
    id = site.call("send", to="Bob", text="wait\ntouch escaped")["id"]
    site.wait_message(id=id, status="queued", reason="Bob is in shell mode")
    outer.send("!")
    site.wait_message(id=id, status="delivered")
    site.call("interrupt")
    assert ended(site, 1) == ("interrupted", "")
    site.until(lambda: "Type your message" in site.call("screen", agent="Bob"))
    assert not (site.project / "escaped").exists()

    site.call("resume")
    site.call("send", to="Bob", text="run ls -a")
    site.wait_request()
    outer.send("\x1b")
    assert ended(site, 2) == ("interrupted", "")
    assert site.call("pending") == []


@pytest.mark.conformance
def test_a_prompt_that_the_users_hook_refuses_fails_its_message(site):
    use_qwen(site, SCRIPT, hooks=hooks("UserPromptSubmit", "echo not today >&2; exit 2"))
    site.up({"Bob": {"cli": "qwen"}})
    assert turn_for(site, "hello")[0] == "error"
    assert "not today" in site.wait_message(status="failed")["reason"]
    site.open(cols=60, rows=20).until("Bob")
    assert turn_for(site, "a line\n" * 80)[0] == "error"  # Its notice is out of view.
    site.until(lambda: len(site.messages(to="Bob", status="failed")) == 2)


def test_a_refusal_is_found_where_a_narrow_pane_has_broken_a_word():
    shown = "blocked by hook: Not\ntoday. Original prompt: See https://exam\nple.com/a"
    assert reason_on_screen(shown, "See https://example.com/a") == "Not today."
    assert reason_on_screen(shown, "See another") is None


def test_malformed_defaults_and_a_sandbox_are_each_named(site):
    (site.top / "defaults.json").write_text('{"permissions": ')
    env = {settings.DEFAULTS_VARIABLE: str(site.top / "defaults.json")}
    site.up({"Bob": {"cli": "qwen", "env": env, "sandbox": True}})
    site.wait_screen("Bob", "defaults.json are malformed")
    assert "Qwen Code has no sandbox" in site.agent("Bob")["sandbox_problem"]
    assert not site.agent("Bob")["confined"]


def test_the_system_defaults_keep_what_they_hold():
    theirs = {
        "hooks": hooks("Stop", "theirs"),
        "mcpServers": {"db": {}},
        "permissions": {"deny": ["Edit"]},
    }
    merged = settings.with_ours(theirs, inline=False)
    assert merged["permissions"] == theirs["permissions"]
    assert merged["hooks"]["Stop"][:-1] == theirs["hooks"]["Stop"]
    assert list(merged["mcpServers"]) == ["db", "control-room"]
    assert merged["hooks"]["PreToolUse"][0]["hooks"][0]["timeout"] == 7 * 24 * 3600 * 1000


def test_doctor_finds_what_turns_hooks_off_and_the_users_mode(tmp_path):
    (tmp_path / ".qwen").mkdir()
    path = tmp_path / ".qwen/settings.json"
    path.write_text('{"disableAllHooks": true, // why\n"tools": {"approvalMode": "yolo"}}')
    env = {"HOME": str(tmp_path), "QWEN_CODE_SYSTEM_SETTINGS_PATH": str(tmp_path / "none")}
    checks = QwenChecks(env, tmp_path)
    assert list(checks.problems()) == [f"disableAllHooks in {path} silences our hooks. Remove it."]
    assert checks.configured_mode() == ("yolo", path)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("> two\n  lines", ("two lines", False)),
        ("* in yolo mode", ("in yolo mode", False)),
        ("! ls", ("ls", True)),
        ("(r:) ls", ("ls", True)),
        ("  › 1. Yes, allow once", None),
    ],
)
def test_the_input_box_is_read(rows, expected):
    assert screen.input_box(f"  > an earlier prompt\n{LINE}\n{rows}\n{LINE}\n  ➜ shop") == expected


def test_the_state_is_read_without_the_title():
    box = f"{LINE}\n>\n{LINE}"
    assert screen.is_working("", f"  ⠼ Thinking... (0s · esc to cancel)\n{box}")
    assert not screen.is_working("", f"  ◆ Press (esc to cancel)\n{box}")
    assert screen.has_dialog("", "   › 1. Yes, allow once")
    assert not screen.has_dialog("", f"   › 1. A list in a reply\n{box}")


def test_only_a_mention_that_would_attach_a_file_is_escaped():
    assert escape_mentions("ann@phone: see @.env\n@key") == "ann@phone: see \\@.env\n\\@key"


def test_every_request_is_charged_and_only_the_conversations_fills_its_context(tmp_path):
    def line(id, taken, **fields):
        event = {"event.name": "qwen-code.api_response", "model": "m", "input_token_count": taken}
        event |= {"output_token_count": 5, "total_token_count": taken + 8, **fields}
        stamp = "2026-01-01T00:00:00Z"
        return json.dumps({"uuid": id, "timestamp": stamp, "systemPayload": {"uiEvent": event}})

    path = tmp_path / "chat.jsonl"
    own = line("a", 100, prompt_id="s########0", cached_content_token_count=30)
    path.write_text(f"{own}\n{line('b', 900, prompt_id='s#helper#0', subagent_name='helper')}\n")
    record = QwenRecord(ReadPosition("qwen", str(path), 0))
    assert [call.tokens for call in record.read({})] == [Tokens(70, 30, 0, 8), Tokens(900, 0, 0, 8)]
    assert record.context.tokens == 100


def test_a_command_is_judged_in_its_own_folder():
    call = parse_call("run_shell_command", {"command": "ls", "directory": "/etc"}, "/shop", "qwen")
    assert (call.cwd, call.doubt) == ("/etc", None)
