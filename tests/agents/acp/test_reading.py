"""Reading an ACP agent's requests, updates and usage, with no process."""

import json
import subprocess
import sys

import pytest

from control_room.agents.acp.calls import GEMINI, OPENCODE, UNREAD, merged, read_call
from control_room.agents.acp.connection import read_message
from control_room.agents.acp.updates import Updates, tokens_in
from control_room.agents.opencode import over_acp
from control_room.base.errors import RoomError
from control_room.model.spending import Tokens

DIFF = {"type": "diff", "path": "/shop/a", "oldText": "x", "newText": "y"}


def run(**input):
    return {"kind": "execute", "rawInput": input}


def titled(details):
    content = [{"type": "content", "content": {"type": "text", "text": details}}]
    return {"kind": "execute", "title": "ls", "content": content}


@pytest.mark.parametrize(
    ("call", "agent", "tool", "cwd"),
    [
        (run(command="ls", workdir="src"), "", "Bash", "/shop/src"),
        (run(command="ls", cwd="/etc"), "", "Bash", "/etc"),
        (
            titled("[current working directory /shop] (See [a]) [background]"),
            GEMINI,
            "Bash",
            "/shop",
        ),
        (titled("[in src] (List)"), GEMINI, "Bash", "/shop/src"),
        ({"kind": "edit", "content": [DIFF], "locations": [{"path": "a"}]}, "", "Edit", "/shop"),
        ({"kind": "edit", "content": [DIFF | {"oldText": None}]}, "", "Write", "/shop"),
        ({"kind": "read", "rawInput": {"filePath": "a"}}, "", "Read", "/shop"),
        ({"kind": "fetch", "rawInput": {"url": "http://a.test"}}, "", "WebFetch", "/shop"),
        ({"firstTitle": "control-room_who"}, OPENCODE, "mcp__control-room__who", "/shop"),
    ],
)
def test_a_request_in_a_known_form_is_read(call, agent, tool, cwd):
    found = read_call(call, agent, "/shop")
    assert (found.tool, found.cwd, found.doubt) == (tool, cwd, "")


@pytest.mark.parametrize(
    ("call", "agent"),
    [
        ({}, ""),
        (run(command="git", args=["push"]), ""),
        (run(command="ls", env={"PATH": "."}), ""),
        (run(command="ls", cwd=7), ""),
        (run(command="ls") | {"content": [DIFF]}, ""),
        (titled("[current working directory /shop]"), "another agent"),
        (titled(""), GEMINI),
        (titled("[in .] (/../private] (List)"), GEMINI),
        ({"kind": "edit", "content": [DIFF], "rawInput": {"move_to": "b"}}, ""),
        ({"kind": "delete", "content": [DIFF]}, ""),
        ({"kind": "edit", "content": [DIFF, "junk"]}, ""),
        ({"kind": "edit", "content": [DIFF | {"newText": None}]}, ""),
        ({"kind": "edit", "locations": [{"path": "a"}]}, ""),
        ({"kind": "read", "rawInput": {"path": "a", "glob": "../*"}}, ""),
        ({"firstTitle": "control-room_who"}, "another agent"),
        ({"kind": ["execute"], "title": 7, "locations": "a", "rawInput": "ls"}, GEMINI),
    ],
)
def test_any_other_request_needs_a_person(call, agent):
    found = read_call(call, agent, "/shop")
    assert found.tool == UNREAD
    assert found.doubt


def test_an_edit_that_names_a_second_file_needs_a_person():
    call = {"kind": "edit", "content": [DIFF], "locations": [{"path": "b"}]}
    found = read_call(call, "", "/shop")
    assert (found.input["path"], bool(found.doubt)) == (["/shop/b"], True)


def test_a_request_keeps_what_an_earlier_update_said():
    call = merged(run(command="old", workdir="src"), {"rawInput": {"command": "ls"}, "kind": None})
    assert read_call(call, "", "/shop")[:3] == ("Bash", {"command": "ls"}, "/shop/src")


def test_a_call_shows_once_with_its_whole_input_and_ends_the_text_before_it():
    updates = Updates()
    for piece in ("\nOn ", "it.\n"):
        updates.read({"sessionUpdate": "agent_message_chunk", "content": {"text": piece}})
    for fields in (
        {"kind": "execute", "title": "bash", "status": "pending"},
        {"status": "in_progress", "rawInput": {"command": "ls"}},
        {"status": "in_progress"},
        {"status": "failed", "content": titled("No.")["content"]},
    ):
        updates.read({"sessionUpdate": "tool_call_update", "toolCallId": "1"} | fields)
    assert updates.end() == [
        {"kind": "fragment", "text": "On", "starts": True},
        {"kind": "fragment", "text": " it.", "starts": False},
        {"kind": "text", "text": "\nOn it.\n"},
        {"kind": "tool", "tool": "execute", "input": '{"command": "ls"}'},
        {"kind": "tool_result", "tool": "execute", "ok": False, "preview": "No."},
    ]


@pytest.mark.parametrize(("taken", "total"), [(100, 105), (40, 105)])
def test_cached_tokens_count_once_whether_or_not_the_input_includes_them(taken, total):
    usage = {"inputTokens": taken, "cachedReadTokens": 60, "outputTokens": 5, "totalTokens": total}
    assert tokens_in(usage) == Tokens(input=40, cache_read=60, output=5)


def test_a_line_is_a_message_only_in_a_form_that_can_be_handled_and_stored():
    for line in ("hello", "[1]", "7", '{"method": 7}', '{"id": 1, "error": "x"}', "[" * 100_000):
        assert read_message(line) is None
    message = read_message('{"method": "m", "params": [["\\ud800"], NaN]}')
    assert message["params"] == [["\ufffd"], "NaN"]


def test_opencode_keeps_the_users_settings_and_gets_a_new_password():
    own = {"OPENCODE_CONFIG_CONTENT": '{"plugin": ["mine"], "model": "m"}'}
    first, second = over_acp.variables(own), over_acp.variables({})
    settings = json.loads(first["OPENCODE_CONFIG_CONTENT"])
    assert (settings["model"], settings["plugin"][0], len(settings["plugin"])) == ("m", "mine", 2)
    assert first["OPENCODE_SERVER_PASSWORD"] != second["OPENCODE_SERVER_PASSWORD"]
    with pytest.raises(RoomError, match="OPENCODE_CONFIG_CONTENT"):
        over_acp.variables({"OPENCODE_CONFIG_CONTENT": "[]"})


def test_the_profile_loads_without_the_sdk():
    code = "import sys, control_room.agents.acp.profile; sys.exit('acp' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
