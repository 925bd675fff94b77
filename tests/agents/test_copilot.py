"""What is particular to Copilot CLI. The conformance suite holds what it shares with other CLIs."""

import json

import pytest

from control_room.agents.copilot import record, screen
from control_room.agents.copilot.checks import CopilotChecks
from control_room.agents.copilot.events import Conversation
from control_room.agents.returned_message import ReturnedMessage
from control_room.agents.usage import ReadPosition
from control_room.model.spending import Tokens
from control_room.vendors.calls import parse_call
from tests.agents.scripts import ended, rule, turn_for
from tests.support.clis import many_turns, saw
from tests.support.copilot import use_copilot

DONE = {"text": "Done."}


def call(tool, **input):
    return {"tool": tool, "input": input}


def shell(command):
    return call("bash", command=command, description="Run")


SCRIPT = [
    rule(r"\]: run (.*)", shell("$1"), DONE),
    rule(r"\]: read (.*)", call("view", path="$1"), DONE),
    rule(r"\]: both", {"tools": [shell("touch one"), shell("touch one-more")]}, DONE),
    rule(r"\]: who", call("control-room-who"), DONE),
    rule(r"\]: report", call("control-room-send", to="operator", text="by tool"), DONE),
    rule(r"\]: write (.*)", call("create", path="$1", file_text="TO: operator\n\nby file"), DONE),
    rule(r"\]: cached", {"text": "Done.", "usage": {"cache_read_input_tokens": 300}}),
    rule(
        r"\]: delegate",
        call(
            "task",
            description="d",
            name="n",
            prompt="]: run touch sub",
            agent_type="general-purpose",
            mode="sync",
        ),
        {"text": "Back."},
    ),
    rule(
        r"\]: ask",
        call(
            "ask_user", message="Which?", requestedSchema={"properties": {"db": {"type": "string"}}}
        ),
        DONE,
    ),
    rule(r"\]: wait", {"text": "Late.", "delay": 600}),
    rule(r"\]: fail", {"error": 400}),
]


def hook(event, command):
    return {event: [{"type": "command", "bash": command}]}


@many_turns
def test_the_users_settings_and_the_rooms_rules_both_hold(site):
    model = use_copilot(site, SCRIPT, hooks=hook("agentStop", "touch by-user"))
    settings = (site.home / ".copilot/settings.json").read_text()
    (site.project / "secret").write_text("hunter2")
    denied = ["Read(secret)", "mcp__control-room__who"]
    rules = {"allow": ["Bash(touch *)"], "deny": denied}
    site.up({"Bob": {"cli": "copilot", "args": ["--deny-tool=shell(touch)"]}}, permissions=rules)

    assert turn_for(site, "run touch theirs") == ("ok", "Done.")
    assert not (site.project / "theirs").exists()
    turn_for(site, f"read {site.project}/secret")
    assert not saw(model, "hunter2")
    turn_for(site, "who")
    assert [entry["decision"] for entry in site.call("audit")] == ["deny", "deny"]
    assert (site.project / "by-user").exists()
    assert (site.home / ".copilot/settings.json").read_text() == settings


@pytest.mark.conformance
def test_an_ask_rule_takes_an_edit_and_mail_goes_out_by_tool_and_by_file(site):
    model = use_copilot(site, SCRIPT)
    site.up({"Bob": {"cli": "copilot"}}, permissions={"ask": ["Bash(ls *)"]})
    site.call("send", to="Bob", text="run ls -a")  # Copilot would not ask about this.
    (request,) = site.until(lambda: site.call("pending"), 60)
    site.call("approve", id=request["id"], input=request["input"] | {"command": "expr 1300 + 37"})
    assert ended(site, 0) == ("ok", "Done.")
    assert saw(model, "1337\n")

    turn_for(site, "report")
    turn_for(site, f"write {site.outbox('Bob')}/note")
    site.until(lambda: [m["body"] for m in site.messages(to="operator")] == ["by tool", "by file"])


@pytest.mark.conformance
def test_each_decision_goes_to_the_dialog_of_its_own_call(site):
    model = use_copilot(site, SCRIPT)
    site.up({"Bob": {"cli": "copilot", "args": ["--disallow-temp-dir"]}})
    site.call("send", to="Bob", text="both")
    site.until(lambda: len(site.call("pending")) == 2, 60)
    for request in site.call("pending")[::-1]:
        site.call("approve" if "more" in request["input"]["command"] else "deny", id=request["id"])
    assert ended(site, 0) == ("ok", "Done.")
    assert [path.name for path in site.project.glob("one*")] == ["one-more"]

    # Outside the project there is a dialog for the path, and then one for the command.
    site.call("send", to="Bob", text=f"run touch {site.top}/outside")
    site.call("approve", id=site.wait_request()["id"])
    assert ended(site, 1) == ("ok", "Done.")
    assert (site.top / "outside").exists()
    site.call("send", to="Bob", text=f"run touch {site.home}/refused")
    site.call("deny", id=site.wait_request()["id"], reason="stay inside")
    assert ended(site, 2)[0] == "ok"
    assert saw(model, "stay inside")
    assert not (site.home / "refused").exists()

    site.call("send", to="Bob", text="delegate")
    site.call("approve", id=site.wait_request()["id"])
    assert ended(site, 3) == ("ok", "Back.")
    assert (site.project / "sub").exists()
    site.call("send", to="Bob", text="ask")
    site.until(lambda: site.agent("Bob")["detail"] == "question")
    assert site.agent("Bob")["state"] == "blocked"


@pytest.mark.conformance
def test_turns_that_fail_or_are_refused_and_long_messages(site):
    veto = """grep -q veto && echo '{"decision": "block", "reason": "not today"}'; true"""
    model = use_copilot(site, SCRIPT, hooks=hook("userPromptSubmitted", veto))
    site.up({"Bob": {"cli": "copilot"}})
    turn_for(site, "cached")
    site.until(lambda: site.call("spending")[0]["spent"]["tokens"] == 1350)
    assert turn_for(site, "fail") == ("error", "400 scripted failure")
    assert turn_for(site, "veto")[0] == "error"
    assert "not today" in site.wait_message(status="failed")["reason"]

    site.call("send", to="Bob", text="wait" + "\nand wait" * 40)
    site.until(lambda: saw(model, "]: wait") and "Working" in site.call("screen", agent="Bob"))
    site.call("interrupt")
    assert ended(site, 3) == ("interrupted", "")
    site.call("resume")
    assert turn_for(site, "long " * 6000)[0] == "ok"
    assert (site.messages()[-1]["status"], site.messages()[-1]["attempts"]) == ("delivered", 1)


def box(text, footer, margin=""):
    return "\n".join(margin + row for row in ("╻▄▄▄", f"┃{text}", "╹▀▀▀", f" {footer}"))


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (box("", "← open sidebar · Interactive"), ("empty", "", False, False)),
        (box(" half", "○ Working esc esc interrupt"), ("draft", "half", True, False)),
        (box("", "Shell · Manual Approval"), ("draft", "", False, False)),
        (box("", "● Loading: 1 plugin"), ("empty", "", False, True)),
        (box("", "Interactive", margin="  │"), ("absent", "", False, False)),
        (" ↑/↓ to navigate", ("absent", "", False, False)),
    ],
)
def test_the_input_box_is_read(shown, expected):
    assert screen.read_input(shown) == expected


def test_no_key_for_yes_is_offered_while_it_would_be_typed_as_a_reason():
    def dialog(yes, no):
        rows = ("│ touch │", "│ a │", f"│ {yes} 1. Yes │", f"│ {no}2. No, and tell Copilot │")
        return screen.read_dialog("\n".join(("╭──╮", *rows, "╰──╯")))

    assert dialog("❯", " ")[1:] == ("1", "2", False)
    assert dialog(" ", "❯")[1:] == (None, "2", True)
    assert dialog("❯", " ").shows("touch a")
    assert not dialog("❯", " ").shows("touch b")


def test_yes_is_offered_when_a_low_pane_has_cut_it_off():
    def key(*rows):
        return screen.read_dialog("\n".join((*(f"│ {row} │" for row in rows), "╰──╯"))).allow_key

    always, no = " 2. Yes, and don't ask again", "  3. No, and tell Copilot"
    assert key(always, no) == key("in this repo", no) == "1"
    assert key("❯ 1. Yes, for this session", always, no) is None
    assert key(always, "❯ 3. No, and tell Copilot") is None
    assert key("  2. Blue", "  3. Green") is None


def test_a_draft_is_seen_when_a_low_pane_has_cut_off_the_end_of_its_box():
    assert screen.read_input("/shop\n╻▄▄▄▄\n┃ Relay\n┃ message")[:2] == ("draft", "Relay message")
    assert screen.read_input("/shop\n╻▄▄▄▄\n┃").box == "absent"  # It may be in shell mode.


def test_the_list_for_a_rewind_is_told_from_a_command_that_quotes_it():
    title = "│ Rewind to a previous point │"
    assert screen.offers_rewind(f"╭──╮\n{title}\n│ ❯ 15. hello │\n╰──╯")
    assert not screen.offers_rewind(f"╭──╮\n│ Run │\n{title}\n│ ❯ 1. Yes │\n╰──╯")


def prompt_for(details, **fields):
    conversation = Conversation()
    started = {"toolCallId": "c", "toolName": "bash", "arguments": {"command": "ls"}}
    asked = {"requestId": "r", "promptRequest": {"toolCallId": "c"} | details} | fields
    conversation.add({"type": "tool.execution_start", "data": started})
    conversation.add({"type": "permission.requested", "data": asked})
    return conversation.prompts["r"]


def test_a_dialog_is_judged_by_what_will_run_and_some_are_for_a_person_only():
    command = {"kind": "commands", "fullCommandText": "rm x"}
    usual = prompt_for(command)
    assert (usual.answerable, usual.reason_to_ask) == (True, "")
    assert usual.as_it_will_run(usual.call.input) == {"command": "rm x"}
    assert "plan mode" in prompt_for(command, agentMode="plan").reason_to_ask
    assert "own settings" in prompt_for({"kind": "hook"}).reason_to_ask
    assert not prompt_for(command | {"requestSandboxBypass": True}).answerable
    assert not prompt_for(command | {"toolCallId": "unknown"}).answerable
    assert not prompt_for({"kind": "extension-env-access"}).answerable


def test_an_approval_covers_a_calls_next_dialog_unless_that_asks_for_more():
    def covered(prompt):
        return [prompt.is_covered(approver) for approver in (None, "rule", "operator")]

    command = {"kind": "commands"}
    assert covered(prompt_for(command)) == [False, True, True]
    assert covered(prompt_for(command, agentMode="plan")) == [False, False, True]
    assert covered(prompt_for({"kind": "url", "redirectedFrom": "a"})) == [False, False, False]


def test_no_event_comes_twice_or_is_lost_when_a_rewind_rewrites_the_record(tmp_path):
    path = tmp_path / "events.jsonl"
    events = record.NewEvents(path)

    def read_after_writing(*years):
        lines = (json.dumps({"timestamp": f"{year}-01-01T00:00:00Z"}) for year in years)
        path.write_text("".join(f"{line}\n" for line in lines))
        return [int(event["timestamp"][:4]) for event in events.read()]

    assert events.read() == []
    assert read_after_writing(2000, 3001, 3003) == [3001, 3003]
    assert read_after_writing(2000, 3001, 3003, 3002) == [3002]
    assert read_after_writing(2000, 3001) == []
    assert read_after_writing(2000, 3004, 3005, 3006) == [3004, 3005, 3006]


def test_compaction_is_charged_and_does_not_fill_the_context(tmp_path):
    used = {"compactionTokensUsed": {"inputTokens": 100, "cacheReadTokens": 30, "outputTokens": 5}}
    line = {"type": "session.compaction_complete", "data": used, "id": "a"}
    path = tmp_path / "events.jsonl"
    path.write_text(json.dumps(line | {"timestamp": "2026-01-01T00:00:00Z"}) + "\n")
    reader = record.CopilotRecord(ReadPosition("copilot", str(path), 0))
    assert [each.tokens for each in reader.read({})] == [Tokens(70, 30, 0, 5)]
    assert reader.context is None


def test_only_our_own_message_is_taken_out_of_the_box():
    returned = ReturnedMessage()
    returned.remember("Relay message from Ann [a]: say fig")
    assert not returned.take("fig")
    returned.typed(b"\x1b")
    assert returned.take("Relay message from Ann\n[a]: say fig")
    returned.remember("a long text")
    returned.typed(b"\x1b[200~theirs\x1b[201~")
    assert not returned.take("[Paste #1 - 40 lines]", is_label=True)


@pytest.mark.parametrize(
    ("tool", "input", "expected"),
    [
        ("task", {"agent_type": "explore"}, ("Agent", "explore")),
        ("grep", {"pattern": "x", "paths": ["/etc"]}, ("Read", "/etc")),
        ("apply_patch", {"input": "*** Add File: .env\n+x"}, ("Edit", ".env")),
    ],
)
def test_rules_see_what_a_call_acts_on(tool, input, expected):
    parsed = parse_call(tool, input, "/shop", "copilot")
    assert (parsed.rule, *set(parsed.subjects)) == expected


def test_doctor_finds_what_turns_hooks_off(tmp_path):
    path = tmp_path / ".github/copilot/settings.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"disableAllHooks": True}))
    assert list(CopilotChecks({}, tmp_path).problems()) == [
        f"disableAllHooks in {path} silences our hooks. Remove it."
    ]


@pytest.mark.parametrize(
    ("output", "outcome"), [({}, ("ok", "Done.")), ({"decision": "block"}, None)]
)
def test_a_reply_is_not_final_until_the_users_stop_hook_has_ended(output, outcome):
    conversation = Conversation()
    conversation.add({"type": "assistant.message", "data": {"content": "Done."}})
    conversation.add({"type": "hook.start", "data": {"hookType": "agentStop"}})
    assert conversation.stopping
    conversation.add({"type": "hook.end", "data": {"hookType": "agentStop", "output": output}})
    assert (conversation.stopping, conversation.outcome) == (False, outcome)
