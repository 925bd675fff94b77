"""What the room makes of OpenCode's settings, records and screen, without the program."""

import json

import pytest

from control_room.agents.opencode.asking import OwnSettings, Rule, name_for_rules, need_of
from control_room.agents.opencode.launch import find_problem
from control_room.agents.opencode.record import OpenCodeRecord
from control_room.agents.opencode.screen import has_empty_input
from control_room.agents.sandbox.support import why_unconfined
from control_room.agents.usage import ReadPosition
from control_room.config.settings import AgentSettings
from control_room.model.spending import Tokens
from control_room.vendors.calls import parse_call

DEFAULTS = [{"*": "allow", "external_directory": "ask", "read": {"*": "allow", "*.env": "ask"}}]
BUILT_IN_AGENTS = {
    "build": {},
    "plan": {"edit": {"*": "deny", ".opencode/plans/*.md": "allow"}},
    "explore": {"*": "deny", "bash": "allow"},
}
GIT = {"bash": {"git *": "allow", "git push *": "ask", "rm *": "deny"}}


def need(tool, input, written=None, agent="build", asking=True, headless=False):
    rules = [
        Rule(permission, pattern, action)
        for layer in (*DEFAULTS, BUILT_IN_AGENTS[agent], written or {})
        for permission, value in layer.items()
        for pattern, action in (value if isinstance(value, dict) else {"*": value}).items()
    ]
    settings = OwnSettings(agent, rules, [written or {}], "/shop/api", "/shop")
    call = parse_call(name_for_rules(tool, ["db"]), input, "/shop/api", "opencode")
    found = need_of(tool, call, settings, asking=asking, headless=headless)
    return "insist" if found.action == "ask" and found.reason else found.action


@pytest.mark.parametrize(
    ("command", "written", "expected"),
    [
        ("ls", {}, "ask"),
        ("> important", {}, "ask"),  # OpenCode finds no command here, and so never asks.
        ("ls", {"*": "allow"}, "run"),
        ("ls", {"bash": "ask"}, "ask"),
        ("ls", {"*": "deny"}, "refuse"),
        ("git", GIT, "run"),
        ("cd web && git log 2>&1 | git stripspace", GIT, "run"),
        ("git log; curl x", GIT, "ask"),
        ("git log $(curl x)", GIT, "ask"),
        ("cd web > important; git log", GIT, "ask"),
        ("git push origin", GIT, "insist"),
        ("if git push; then true; fi", GIT, "insist"),
        ("rm -r x", GIT, "refuse"),
        ("git commit -m 'a; rm b'", GIT, "ask"),
    ],
)
def test_a_command(command, written, expected):
    assert need("bash", {"command": command}, written) == expected


@pytest.mark.parametrize(
    ("tool", "input", "written", "expected"),
    [
        ("read", {"filePath": "../README.md"}, {}, "run"),
        ("read", {"filePath": ".env"}, {}, "insist"),
        ("read", {"filePath": "/shopping/list"}, {}, "ask"),
        ("read", {"filePath": "/etc/x"}, {"external_directory": {"/etc/*": "deny"}}, "refuse"),
        ("grep", {"pattern": "x", "path": "/lib"}, {"external_directory": "allow"}, "run"),
        ("grep", {"pattern": "x", "path": "/lib"}, {}, "ask"),
        ("write", {"filePath": "[a].py"}, {"edit": {"api/[a].py": "allow"}}, "run"),
        ("write", {"filePath": "a.py"}, {"edit": {"api/[a].py": "allow"}}, "ask"),
        (
            "apply_patch",
            {"patchText": "*** Add File: a.lock"},
            {"edit": {"*.lock": "deny"}},
            "refuse",
        ),
        ("webfetch", {"url": "https://example.org"}, {}, "ask"),
        ("db_drop", {}, {}, "ask"),
        ("db_drop", {}, {"db_*": "allow"}, "run"),
        ("task", {"subagent_type": "general"}, {}, "run"),
    ],
)
def test_another_tool(tool, input, written, expected):
    assert need(tool, input, written) == expected


def test_what_a_built_in_agent_allows_is_not_the_users_choice():
    assert need("bash", {"command": "ls"}, agent="explore") == "ask"


def test_plan_keeps_its_denial_and_needs_a_person_for_commands():
    assert need("edit", {"filePath": "a.py"}, agent="plan") == "refuse"
    assert need("bash", {"command": "ls"}, agent="plan") == "insist"


def test_an_inherited_mode_asks_only_where_the_settings_do():
    assert need("bash", {"command": "ls"}, asking=False) == "run"
    assert need("bash", {"command": "ls"}, {"bash": "ask"}, asking=False) == "ask"


def test_a_headless_run_asks_about_a_command_that_may_leave_the_project():
    command, written = {"command": "cat ~/notes"}, {"bash": "allow"}
    assert need("bash", command, written) == "run"
    assert need("bash", command, written, headless=True) == "ask"


def test_an_mcp_tool_gets_the_name_that_rules_use():
    servers = ["my.db", "my_db_two", "apply"]
    assert name_for_rules("my_db_drop_all", servers) == "mcp__my_db__drop_all"
    assert name_for_rules("my_db_two_drop", servers) == "mcp__my_db_two__drop"
    assert name_for_rules("apply_patch", servers) == "apply_patch"


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({"OPENCODE_PURE": "1"}, "Unset it"),
        ({"OPENCODE_CONFIG_CONTENT": "{"}, "cannot add its plugin to OPENCODE_CONFIG_CONTENT"),
        ({"OPENCODE_CONFIG_CONTENT": '{"plugin": "x"}'}, "not a list"),
        ({"OPENCODE_TUI_CONFIG": "tui.json"}, "tui.json: it is not a JSON object"),
    ],
)
def test_a_variable_that_would_keep_the_plugins_out_is_named(tmp_path, env, words):
    (tmp_path / "tui.json").write_text("[]")
    assert words in find_problem(env, tmp_path)


def test_it_is_never_taken_for_confined(tmp_path):
    assert "OpenCode has no sandbox" in why_unconfined(AgentSettings(cli="opencode"), {}, tmp_path)


def test_a_reply_counts_once_and_a_subagent_has_its_own_context(tmp_path):
    def line(id, input, subagent):
        tokens = {"input": input, "output": 5, "reasoning": 2, "cache": {"read": 3, "write": 4}}
        fields = {"time": 2000, "model": "m", "tokens": tokens, "cost": 0.25, "subagent": subagent}
        return json.dumps({"id": id, **fields}) + "\n"

    path = tmp_path / "ses.jsonl"
    path.write_text(line("a", 100, False) * 2 + line("b", 9000, True))
    record = OpenCodeRecord(ReadPosition("opencode", str(path), 1))
    assert [call.tokens for call in record.read({})] == [Tokens(n, 3, 4, 7) for n in (100, 9000)]
    assert (record.context.tokens, record.totals.dollars) == (107, 0.5)


@pytest.mark.parametrize(
    ("lines", "empty"),
    [([""], True), (['Ask anything… "Fix"'], True), (["half"], False), (["half", "", ""], False)],
)
def test_a_draft_is_seen_in_the_input(lines, empty):
    rows = [f"  ┃  {text:30} sidebar" for text in ("", *lines, "", "Build · Model")]
    assert has_empty_input("\n".join(["", "", *rows, "  ╹" + "▀" * 30])) == empty


def test_a_skill_is_known_by_its_name():
    assert parse_call("skill", {"name": "deploy"}, "/shop", "opencode").subjects == ("deploy",)
