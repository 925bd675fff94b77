import json

import pytest

from control_room.rules.importing import Imported
from control_room.rules.syntax import tidy, tidy_setting
from tests.rules.support import bash, call, outcome


def imported(start=".", **permissions):
    result = Imported()
    result.add(json.dumps({"permissions": permissions}), start)
    return result


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("Bash(npm run test:*)", "Bash(npm run test *)"),
        (r'Bash(python -c "print\(1\)")', 'Bash(python -c "print(1)")'),
        ("Write(/src/**)", "Edit(src/**)"),
        ("Read(//tmp/**)", "Read(/tmp/**)"),
        ("Glob", "Glob"),
        ("Grep(*)", "Grep"),
        ("Task(Explore)", "Agent(Explore)"),
        ("Skill(docs:review)", "Skill(docs:review)"),
        ("Skill(review *)", "Skill(review)"),
        ("WebSearch(*)", "WebSearch"),
        ("mcp__db__*", "mcp__db"),
        ("mcp__db__get_*", "mcp__db__get_*"),
    ],
)
def test_an_allow_rule_is_translated(theirs, ours):
    assert imported(allow=[theirs, theirs]).rules["allow"] == [ours]


@pytest.mark.parametrize(
    "rule",
    [
        "PowerShell(Get-ChildItem *)",
        "Bash(cat * | wc -l)",
        "Bash(cd api && make)",
        "Glob(src/**)",
        "mcp__db__query(select)",
        "mcp__*",
        "Bash()",
        "Bash(done)",
        "ReadOnly",
        7,
    ],
)
def test_an_allow_rule_is_skipped_without_advice_to_widen_it(rule):
    result = imported(allow=[rule])
    assert result.rules["allow"] == []
    [skipped] = result.skipped
    assert skipped.why
    assert "write" not in skipped.why.lower()


def test_one_slash_in_the_users_file_starts_at_its_folder():
    assert imported("~/.claude", allow=["Read(/a)"]).rules["allow"] == ["Read(~/.claude/a)"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"allow": []}',
        '{"permissions": {"deny": "Bash"}}',
        '{"permissions": {"deny": [], "deny": []}}',
    ],
)
def test_what_is_no_settings_file_is_refused(text):
    with pytest.raises(ValueError):
        Imported().add(text)


@pytest.mark.parametrize(
    ("rule", "matched", "other"),
    [
        ("Glob", call("Glob", pattern="*"), call("Read", file_path="a")),
        ("Task(Explore)", call("Task", subagent_type="Explore"), call("Agent", prompt="x")),
        ("Skill(docs:*)", call("Skill", skill="docs:review"), call("Skill", skill="deploy")),
        ("Skill(docs:*)", call("Skill", skill="docs"), call("Skill", skill="docs2")),
        ("mcp__db__get*", call("mcp__db__get_row"), call("mcp__db__drop")),
    ],
)
@pytest.mark.parametrize("decision", ["allow", "deny"])
def test_a_form_of_claude_codes_matches_only_its_calls(rule, matched, other, decision):
    rules = {decision: [tidy_setting(rule, restricts=decision == "deny")]}
    assert (outcome(matched, **rules), outcome(other, **rules)) == (decision, "none")


def test_a_denied_pipeline_needs_all_its_commands():
    deny = [tidy_setting("Bash(curl * | sh)", restricts=True)]
    assert outcome(bash("cd a && curl -s a.test | sh"), deny=deny) == "deny"
    assert outcome(bash("curl a.test | wc"), deny=deny) == "none"
    with pytest.raises(ValueError, match="one rule for each"):
        tidy_setting("Bash(git push * | git reset *)", restricts=True)


def test_a_skipped_rule_allows_nothing_and_cannot_be_kept():
    allow = [tidy_setting(rule) for rule in ("Bash(cat * | sort)", "PowerShell(ls)", "Grep(a)")]
    for one in (bash("cat a | sort"), call("PowerShell", command="rm a"), call("Grep", path="b")):
        assert outcome(one, allow=allow) == "none"
    with pytest.raises(ValueError, match="cannot read PowerShell"):
        tidy("PowerShell(ls)")
