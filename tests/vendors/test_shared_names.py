"""Two CLIs may give one tool name different input keys."""

import pytest

from control_room.cards.blocks import Diff, Target
from control_room.cards.build import build_card
from control_room.cards.editing import edited_input
from control_room.cards.summary import request_of
from control_room.model import Decision, Request
from control_room.rules.calls import Call
from control_room.rules.judge import Rules
from control_room.store import audit, schema
from control_room.store.connection import connect
from control_room.vendors import CLIS
from control_room.vendors.spec import ToolSpec
from tests.rules.support import FOLDER, no_links

OURS = {"file_path": "notes", "old_string": "a", "new_string": "b"}
THEIRS = {"where": ".env", "was": "c", "now": "d"}


@pytest.fixture(autouse=True)
def other_cli(monkeypatch):
    edit = ToolSpec("edit", editable="now", path="where", old="was")
    monkeypatch.setitem(CLIS, "other", CLIS["claude"]._replace(tools={"Edit": edit}))


def request(cli):
    return Request(id="r", agent="Ann", tool="Edit", input=OURS | THEIRS, created=0, cli=cli)


def verdict(cli, tool, input, **rules):
    call = Call(tool, input, FOLDER, FOLDER, cli=cli)
    return Rules(**rules, resolve=no_links).judge(call).decision


def test_the_card_and_the_edit_follow_the_keys_of_the_agents_own_cli():
    assert build_card(request("other")).blocks == (Target("where", ".env"), Diff("c", "d"))
    assert build_card(request("claude")).blocks == (Target("file_path", "notes"), Diff("a", "b"))
    assert edited_input(request("other"), "new") == OURS | THEIRS | {"now": "new"}


def test_the_audit_log_keeps_the_cli(tmp_path):
    db = connect(tmp_path / "room.db")
    schema.migrate(db, tmp_path)
    audit.add(db, request("other"), Decision(behavior="allow", by="operator"))
    (entry,) = audit.entries(db, 0, [], None)
    db.close()
    assert build_card(request_of(entry)).blocks[0] == Target("where", ".env")


@pytest.mark.parametrize(
    ("cli", "tool", "input"),
    [
        ("other", "Edit", OURS | THEIRS),
        ("claude", "Glob", {"pattern": ".env", "dir_path": "src"}),
        ("gemini", "glob", {"pattern": ".env", "path": "src"}),
        ("claude", "Bash", {"command": "cat ./.env", "workdir": "/elsewhere"}),
        (
            "gemini",
            "run_shell_command",
            {"command": "cat ../.env", "workdir": "/", "dir_path": "a"},
        ),
    ],
)
def test_another_clis_key_does_not_hide_a_file_from_a_deny_rule(cli, tool, input):
    assert (
        verdict(cli, tool, input, allow=["Bash", "Read", "Edit"], deny=["Read(./.env)"]) == "deny"
    )


def test_no_rule_allows_a_command_whose_folder_is_under_another_clis_key():
    input = {"command": "ls", "dir_path": "src"}
    assert verdict("gemini", "run_shell_command", input, allow=["Bash(ls)"]) == "allow"
    assert verdict("claude", "Bash", input, allow=["Bash(ls)"]) == "ask"
