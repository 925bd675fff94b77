import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from control_room.rules.judge import Rules
from control_room.rules.syntax import Rule, parse, tidy


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        (" Bash ", "Bash"),
        ("Bash(*)", "Bash"),
        ("bash( git   status )", "Bash(git status)"),
        ("Bash(npm run test:*)", "Bash(npm run test *)"),
        ("Bash(npm run 'test:'*)", "Bash(npm run 'test:'*)"),
        ("Bash(echo 'a  ; )')", "Bash(echo 'a  ; )')"),
        ("Bash(echo $(date  -u))", "Bash(echo $(date  -u))"),
        ("run_shell_command(ls)", "Bash(ls)"),
        ("Write(./src/)", "Edit(src/**)"),
        ("Read(//etc/hosts)", "Read(/etc/hosts)"),
        ("Read(.)", "Read(**)"),
        ("Read(../docs/*)", "Read(../docs/*)"),
        ("Read(./~/x)", "Read(./~/x)"),
        ("WebFetch(domain:Example.COM.)", "WebFetch(domain:example.com)"),
        ("mcp__relay__*", "mcp__relay"),
        ("mcp__my-db__run_query", "mcp__my-db__run_query"),
        ("Spawn(Worker*)", "Spawn(Worker*)"),
        ("BashOutput", "BashOutput"),
    ],
)
def test_canonical_spelling(text, canonical):
    assert tidy(text) == canonical
    assert tidy(canonical) == canonical


def test_a_rule_is_a_tool_and_a_pattern():
    assert parse("Bash(git push:*)") == Rule("Bash", "git push *")


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("", "Use one of Bash"),
        ("git status", "as in Bash(git status)"),
        ("Bsah(ls)", "Did you mean Bash?"),
        ("Webfetch", "Did you mean WebFetch?"),
        ("Fetch(domain:x)", "Did you mean WebFetch?"),
        ("grep_search", "Write Read"),
        ("ExitPlanMode(x)", "takes no pattern"),
        ("Bash(ls", "do not pair up"),
        ("Bash(ls))", "closes nothing"),
        ("Read(a))", "do not pair up"),
        ("Bash()", "write just Bash"),
        ("Bash(ls;)", "can never match"),
        ("Bash(if x)", "can never match"),
        ("Bash(echo 'a)", "quote is not closed"),
        ("Bash(echo #1)", "Put it in quotes"),
        ("Bash(> out)", "names no command"),
        ("Bash(cat <<< x)", "End it with *"),
        ("Bash(a\nb)", "on one line"),
        ("Read(src/../x)", "can only start"),
        ("Read(src/**.py)", "src/**/*.py"),
        ("Read(*.{js,ts})", "one rule for each"),
        ("Read($HOME/x)", "Use ~/"),
        ("Read(~bob/x)", "in full"),
        ("WebFetch(example.com)", "write domain:example.com"),
        ("WebFetch(domain:https://example.com)", "only a host's name"),
        ("mcp__", "mcp__server__tool"),
        ("mcp__db__get?", "mcp__server__tool"),
        ("Spawn(A, B)", "one agent's name"),
    ],
)
def test_a_wrong_rule_says_what_to_do(text, advice):
    with pytest.raises(ValueError, match=r"The rule .* is wrong") as error:
        parse(text)
    assert advice in str(error.value)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.sampled_from(["Bash", "Read", "WebFetch", "Spawn"]),
    st.lists(st.sampled_from([*"ab *:/.~\\'\"$(){}<>;=", "**", "..", "domain:", "http://"])),
)
def test_a_rule_is_refused_or_else_tidy_and_usable(tool, pieces):
    try:
        text = tidy(f"{tool}({''.join(pieces)})")
    except ValueError as error:
        assert str(error).startswith("The rule")
        return
    assert tidy(text) == text
    Rules([text])


def test_tree_sitter_waits_for_a_line_and_a_bash_rule():
    script = """
import sys
from control_room.rules import starter, suggest
from control_room.rules.calls import Call
from control_room.rules.judge import Rules
ls = Call("Bash", {"command": "ls"}, "/", "/")
with_bash = Rules(["Bash(ls *)"])
Rules(["Read"], deny=["Read(.env)"]).judge(ls)
print("tree_sitter" in sys.modules)
with_bash.judge(ls)
print("tree_sitter" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"False", b"True"]


def test_a_blank_at_the_edge_of_a_path_is_never_lost():
    assert tidy("Read(./ a)") == "Read(./ a)"
    with pytest.raises(ValueError, match="ends in a blank"):
        tidy("Read(a /.)")
