"""The parts of the profiles that decide without a CLI, and the hook client's failures."""

import asyncio
import json
import re
import socket
import subprocess
from datetime import UTC, datetime
from unittest import mock

import pytest

from control_room.agents.claude.replies import Replies
from control_room.agents.gemini.calls import Call, Calls
from control_room.agents.gemini.dialogs import REFUSE, Dialogs
from control_room.agents.grants import Grants
from control_room.agents.hooked import GUARD_COMMAND
from control_room.agents.limits import limit_ends
from control_room.agents.profile import HOOK_COMMAND, RuleMatch
from control_room.agents.profiles import built_in_profile
from control_room.agents.transcript import Transcript
from control_room.model import Decision


@pytest.mark.parametrize(
    ("notice", "ends"),
    [
        ("You've hit your limit · resets 3pm (Asia/Tokyo)", "2026-12-26 06:00"),
        ("or try again at 4:41 PM.", "2026-12-25 16:41"),
        ("try again at Jan 2nd, 2027 12:05 AM.", "2027-01-02 00:05"),
        ("resets Dec 28, 9am", "2026-12-28 09:00"),
        ("Try again in 2 days 3 hours 5 minutes.", "2026-12-27 17:05"),
        ("Your quota will reset after 1h30m2s.", "2026-12-25 15:30"),
        ("resets Feb 31, 9am", "2026-12-25 14:15"),
        ("resets 3pm (No/Where)", "2026-12-25 14:15"),
        ("Credit balance is too low", "2026-12-25 14:15"),
    ],
)
def test_when_a_limit_ends(notice, ends):
    now = datetime(2026, 12, 25, 14, tzinfo=UTC)
    assert f"{limit_ends(notice, now).astimezone(UTC):%Y-%m-%d %H:%M}" == ends


def test_a_reply_is_whole_in_whatever_order_its_hooks_finish():
    replies = Replies()
    pieces = [
        ("a", 2, "c", True),
        ("a", 0, "a\n", False),
        ("b", 0, "x", True),
        ("a", 1, "b\n", False),
    ]
    events = [dict(zip(("message_id", "index", "delta", "final"), p, strict=True)) for p in pieces]
    assert [replies.add(event) for event in events] == ["", "", "x", "a\nb\nc"]


def test_each_text_in_a_transcript_is_news_once(tmp_path):
    path, transcript = tmp_path / "record", Transcript(lambda line: (line["id"], line["text"]))

    async def after(addition):
        with path.open("a") as file:
            file.write(addition)
        return await transcript.read_new()

    async def read():
        path.write_text('{"id": "a", "text": "from before a resume"}\n')
        await transcript.follow(str(path))
        assert await after('{"id": "b", "text": "one"}\nnoise\n[]\n{"id": "c", "te') == ["one"]
        assert await after('xt": "two"}\n{"id": "b", "text": "one"}\n') == ["two"]

    asyncio.run(read())


def test_a_grant_is_for_one_exact_call_once():
    grants, edited = Grants(), {"command": "rm -r build", "description": "tidy"}
    grants.add("Bash", edited, instead_of={"command": "rm -r ."})
    assert grants.replacement("Bash", {"command": "rm -r .", "description": "again"}) == edited
    assert not grants.take("Bash", {"command": "rm -r build", "dir_path": "/"})
    assert not grants.take("apply_patch", edited)
    assert grants.take("Bash", {"command": "rm -r build"})
    assert not grants.take("Bash", edited)
    grants.add("mcp__tracker__file", {"description": "a"})
    assert not grants.take("mcp__tracker__file", {"description": "b"})


@pytest.mark.parametrize("ruled", [False, True], ids=["the CLI asks", "a rule asks"])
@pytest.mark.parametrize("cli", ["claude", "codex", "gemini"])
def test_an_edit_that_empties_the_input_never_runs_the_original(cli, ruled):
    call = {"tool_name": "mcp__db__drop", "tool_input": {"all": True}}
    setup = mock.Mock(session=None, may_be_shell=False, host=mock.AsyncMock(warn=mock.Mock()))
    setup.host.check_rules.return_value = RuleMatch("ask", "a rule") if ruled else None
    setup.host.ask.return_value = Decision(behavior="allow", by="operator", input={})

    async def answers():
        profile = built_in_profile(cli)(setup)
        if cli != "gemini":
            first = await profile.answer("PreToolUse", call)
            emptied = first.get("hookSpecificOutput", {}).get("updatedInput") == {}
            return first if emptied else await profile.answer("PermissionRequest", call)
        context = {"mcp_context": {"server_name": "db", "tool_name": "drop"}}
        if first := await profile.answer("BeforeTool", call | context):
            return first
        details = {"type": "mcp", "serverName": "db", "toolName": "drop"}
        with mock.patch.object(Dialogs, "admit") as admit:
            notice = {"notification_type": "ToolPermission", "details": details}
            await profile.answer("Notification", notice)
        assert admit.call_args.args[0] == REFUSE
        return profile.pending_texts

    told = json.dumps(asyncio.run(answers()))
    assert re.search(r'(updatedInput"|tool_input"|already approved): {}', told), told


def test_calls_that_share_a_summary_stand_behind_each_of_their_dialogs():
    calls, notice = Calls(), {"type": "exec", "command": "make"}
    made = [
        Call({"tool_name": "run_shell_command", "tool_input": {"command": command, "dir_path": at}})
        for command, at in [("make", "a"), ("make", "b"), ("ls", "a")]
    ]
    for call in made:
        calls.add(call)
    assert [calls.match_notice(notice) for _ in range(3)] == [made[:2], made[:2], []]


@pytest.mark.parametrize("answer", [None, b"", b'{"hookSpecific', b'{"error":"a bug"}\n'])
@pytest.mark.parametrize(
    ("command", "status"), [(GUARD_COMMAND, 2), (HOOK_COMMAND, 0)], ids=["guard", "other"]
)
def test_without_an_answer_the_guard_denies_and_other_hooks_stay_silent(
    tmp_path_factory, answer, command, status
):
    path, pipe = str(tmp_path_factory.mktemp("h") / "s"), subprocess.PIPE
    with socket.socket(socket.AF_UNIX) as room:
        if answer is not None:
            room.bind(path)
            room.listen()
        hook = subprocess.Popen(
            command, shell=True, env={"CONTROL_ROOM_SOCKET": path}, stdin=subprocess.DEVNULL,
            stdout=pipe, stderr=pipe,
        )  # fmt: skip
        if answer is not None:
            with room.accept()[0] as connection:
                connection.recv(4096)
                connection.sendall(answer)
        printed, complaint = hook.communicate(timeout=30)
    assert (hook.returncode, printed) == (status, b"")
    assert (b"was not run" in complaint) == bool(status)
