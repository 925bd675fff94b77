"""`rules replay` judges a file of calls without a room."""

import json

import pytest
from click.testing import CliRunner

from control_room.base.errors import UsageError
from control_room.cli.commands.rules import rules

SETTINGS = """
agents: {Lead: {cli: claude}}
permissions: {allow: ["Bash(ls *)"], ask: ["Bash(git push *)"], deny: ["Read(.env)"]}
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    for variable in ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "agents.yaml").write_text(SETTINGS)
    as_root = {"help_option_names": ["-h", "--help"]}  # click keeps the first that it is given.
    return lambda *words, input=None: CliRunner().invoke(rules, words, input=input, **as_root)


def lines(*commands):
    calls = [{"tool": "Bash", "input": {"command": each}, "note": 1} for each in commands]
    return "\r\n\r\n".join(map(json.dumps, calls))


def test_each_call_gets_a_verdict(run):
    calls = lines("ls", "git push", "cat .env", "make").encode("utf-8-sig")
    verdicts = json.loads(run("replay", "-", "--json", input=calls).stdout)
    assert [(each["decision"], each["rule"]) for each in verdicts] == [
        ("allow", "Bash(ls *)"),
        ("ask", "Bash(git push *)"),
        ("deny", "Read(.env)"),
        ("ask", None),
    ]
    assert "4 calls: 1 allowed, 1 denied" in run("replay", "-", input=calls).stdout


def test_learning_saves_the_second_ask_but_never_beats_a_rule(run):
    calls = lines("make", "make", "git push", "git push")
    verdicts = json.loads(run("replay", "-", "--json", "--learn", input=calls).stdout)
    assert [each["decision"] for each in verdicts] == ["ask", "allow", "ask", "ask"]


@pytest.mark.parametrize("wrong", ["ls", "[]", '{"tool": "Bash"}', '{"tool": 1, "input": {}}'])
def test_a_wrong_line_is_named(run, wrong):
    error = run("replay", "-", input=f"{lines('ls')}\n{wrong}").exception
    assert isinstance(error, UsageError)
    assert "line 2 is no call" in str(error)


def test_explain_prints_a_set_or_lists_them(run):
    assert "without -delete" in run("explain", "readonly").stdout
    assert "Read(**/.env)" in json.loads(run("explain", "Secrets", "--json").stdout)["rules"]
    assert "Destructive" in run("explain").stdout
    assert "Did you mean Secrets?" in str(run("explain", "Secret").exception)
