"""Outbox files and inline forms, as models and people write them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from control_room.relay import continuity, inline
from control_room.relay.commands import Continuity, Release, Send, Spawn
from control_room.relay.format import Unreadable, parse

FILES = {
    "TO: Bob\nTHREAD: auth\n\nCafé, ready?\n\nSecond.": Send(
        "Bob", "Café, ready?\n\nSecond.", "auth"
    ),
    "TO: #dev\nAWAIT: 30s\n\nWell?": Send("#dev", "Well?", None, 30),
    "KIND: spawn\nNAME: Kid\nCLI: claude\n\nTask: fix it": Spawn("Kid", "claude", "Task: fix it"),
    "KIND: release\nNAME: Kid\n\nDone.": Release("Kid"),
    "KIND: continuity\nACTION: save\n\nPhase: plan\nDone: a": Continuity(
        "save", "Phase: plan\nDone: a"
    ),
}
HABITS = {
    "clean": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "blank lines around": lambda text: f"\n\n{text}\n\n\n".encode(),
    "no blank line": lambda text: text.replace("\n\n", "\n", 1).encode(),
    "blank between headers": lambda text: text.replace("\n", "\n\n", 1).encode(),
    "spaces on the blank line": lambda text: text.replace("\n\n", "\n \t\n", 1).encode(),
    "lower case": lambda text: (text[:4].lower() + text[4:]).encode(),
    "fenced": lambda text: f"```\n{text}\n```".encode(),
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_habit_of_writing_changes_nothing(habit):
    assert [parse(HABITS[habit](text)) for text in FILES] == list(FILES.values())


@pytest.mark.parametrize(
    ("value", "wait"),
    [
        *[("30s", 30), ("5m", 300), ("1H", 3600), ("1500", 1.5), ("2 minutes", 120)],
        *[("true", 0), ("TRUE", 0), ("", 0), ("0", 0), ("soon", 0), ("false", None)],
    ],
)
def test_await_in_each_spelling(value, wait):
    assert parse(f"TO: Bob\nAWAIT: {value}\n\nWell?".encode()) == Send("Bob", "Well?", None, wait)


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ('{"kind":"message","to":"Bob","body":"a\\!\nb"}', Send("Bob", "a!\nb")),
        ('{"to":"Bob","body":"a","await":true}', Send("Bob", "a", None, 0)),
        ('{"kind":"spawn","name":"@Kid","cli":"codex","task":"go"}', Spawn("Kid", "codex", "go")),
        ('{"kind":"release","name":"Kid"}', Release("Kid")),
        ("KIND: continuity\nACTION: LOAD\n", Continuity("load")),
        ("NAME: Kid\nCLI: x\nCWD: web\nKIND: Spawn\n\ngo", Spawn("Kid", "x", "go", cwd="web")),
        ("TO: Bob\nAction: fix it\nName: it", Send("Bob", "Action: fix it\nName: it")),
        ("TO: Bob\nAwait: my next message", Send("Bob", "Await: my next message")),
        ("TO: Bob\n\nKIND: release\nNAME: Kid", Send("Bob", "KIND: release\nNAME: Kid")),
    ],
)  # fmt: skip
def test_other_forms(text, command):
    assert parse(text.encode()) == command


LOOKALIKES = [
    "https://example.com/pull/7",
    "Tests: failing",
    "Verdict: REJECTED",
    "CC: operator",
    "Kind: regards",
    "**Result:** 3 of 4",
    "src/a.py:12",
]


@pytest.mark.parametrize("line", LOOKALIKES)
def test_a_line_that_only_looks_like_a_header_arrives(line):
    assert parse(f"TO: Bob\n{line}".encode()) == Send("Bob", line)
    assert parse(f"TO: Bob\n{line}\n\nMore.".encode()) == Send("Bob", f"{line}\n\nMore.")
    assert parse(f"TO: Bob\n{line}\nMore.".encode()) == Send("Bob", f"{line}\nMore.")
    assert line in parse(f"KIND: spawn\nNAME: Kid\nCLI: claude\n{line}\n\nGo.".encode()).task


def test_headers_still_count_around_such_a_line():
    text = b"Subject: login\nTO: Bob\nCC: operator\nTHREAD: auth\n\nReady?"
    assert parse(text) == Send("Bob", "Subject: login\nCC: operator\n\nReady?", "auth")


def test_a_json_field_that_is_no_header_arrives():
    text = b'{"to": "Bob", "body": "Done.", "verdict": "REJECTED", "files": ["a"], "cli": null}'
    assert parse(text) == Send("Bob", 'Done.\n\nverdict: REJECTED\nfiles: ["a"]')


@given(st.lists(st.sampled_from([*LOOKALIKES, "", "plain words"]), min_size=1))
def test_every_line_under_the_headers_arrives_in_order(lines):
    body = "\n".join([*lines, "end"])
    assert parse(f"TO: Bob\n{body}".encode()) == Send("Bob", body.strip())


def test_a_file_can_go_by_its_name():
    assert parse(b"NAME: Kid\n", "release") == Release("Kid")
    assert parse(b"TO: Bob\n\nhi", "spawn") == Send("Bob", "hi")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("TO: Bob\nTO: Carol\n\nhi", "two TO lines"),
        ("TO:\n\nhi", "who it is for"),
        ("KIND: spawn\nNAME: Kid\n\ngo", "no CLI"),
        ("KIND: spwan\nNAME: Kid\nCLI: claude\n\ngo", "'spwan'"),
        ("KIND: continuity\nACTION: keep\n\nx", "save, load, uncertain"),
        ('{"to": ["Bob", "Carol"], "body": "hi"}', "must be text"),
        ("TO: Bob\n\n\0\0", "not text"),
    ],
)
def test_what_is_ambiguous_is_named(text, problem):
    with pytest.raises(Unreadable, match=problem):
        parse(text.encode())


@given(st.text("ab :\n#{}KINDTOAW", min_size=1).map(lambda text: f"x{text}x"))
def test_a_body_after_clean_headers_is_kept_whole(body):
    assert parse(f"TO: Bob\n\n{body}".encode()) == Send("Bob", body)


@pytest.mark.parametrize(
    ("text", "commands"),
    [
        ("⏺ ->relay:Bob see you at ten", [Send("Bob", "see you at ten")]),
        ("So ->relay:#dev <<<\none\ntwo\n>>> it is", [Send("#dev", "one\ntwo")]),
        ("->relay:Bob [thread:t] [await:5m] well?", [Send("Bob", "well?", "t", 300)]),
        ("->relay:Bob[thread:t] [await] <<<well?>>>", [Send("Bob", "well?", "t", 0)]),
        ('Now ->relay:spawn Kid claude "fix it"', [Spawn("Kid", "claude", "fix it")]),
        ("->relay:spawn Kid claude <<<fix\nit>>>", [Spawn("Kid", "claude", "fix\nit")]),
        ("->relay:release Kid\n->continuity:load", [Release("Kid"), Continuity("load")]),
        ("->relay:Bob <<<half of it", []),
        ("You can write ->relay:Bob and a text", []),
        ("Use `->relay:release Kid`\n```\n->relay:Bob hi\n```", []),
        ("->relay-file:msg", []),
    ],
)
def test_inline_forms(text, commands):
    assert [command for command, _ in inline.find(text)] == commands


def test_a_screen_gives_each_command_once():
    reader, line = inline.Reader(), "->relay:Bob done\n"
    assert len(reader.shown(line)) == 1
    assert reader.shown(line + "more") == reader.shown("") == reader.shown(line) == []
    assert len(reader.shown(line + line)) == 1


def test_a_final_text_counts_once_whichever_hook_brings_it_first():
    reader, text = inline.Reader(), "->relay:Bob done"
    calls = (reader.said, reader.concluded, reader.concluded, reader.said, reader.said)
    assert [len(call(text)) for call in calls] == [1, 0, 1, 0, 1]


def test_an_echo_is_no_command_however_it_is_wrapped_or_cut():
    reader = inline.Reader()
    reader.typed("Relay message from Al [abcdefg]: say\n->relay:Bob the long text\n->relay:Cy <<<x")
    assert reader.shown("->relay:Bob the long\n text\n->relay:Cy <<<x\nout\n>>> ") == []
    assert len(reader.shown("->relay:Bob another text")) == 1


def test_notes_are_read_and_shown_as_upstream_does():
    first = continuity.saved(continuity.Notes(), "Task: Login, then logout\nBlocked: keys")
    text = (
        "**Done:** form, task1\nphase: plan\nNext: tests\nFiles: a.py:3-5\n"
        "## Key decisions\n- JWT, not cookies\nMind the cache."
    )
    notes = continuity.doubted(continuity.saved(first, text), "CI is green")
    assert continuity.doubted(notes, "CI is green") == notes
    assert continuity.render(notes).split("\n\n")[3:] == [
        "**Current Task:** Login, then logout",
        "**Phase:** PLAN",
        "### Completed\n- ✓ form",
        "### In Progress\n- tests",
        "### Needs Verification\n- ❓ UNCONFIRMED: CI is green",
        "### Key Decisions\n- **JWT, not cookies**",
        "### Relevant Files\n- `a.py`:3-5",
        "### Notes\nMind the cache.",
    ]
