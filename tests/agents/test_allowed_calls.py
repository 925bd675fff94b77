"""A call that a rule allows skips Claude Code's prompt, and nothing else is skipped with it."""

import json

import pytest

from control_room.agents.claude.asking import Prompts
from tests.agents.scripts import finish, request_of, rule, shell, write
from tests.support.clis import saw, use_claude

RULES = {"allow": ["Bash(touch *)", "Bash(cd *)", "Edit(**)"], "deny": ["Read(./sub/key)"]}


def configure(site, **permissions):
    """Give the user settings of their own, with hooks that note each event in a file."""

    def noting(name):
        command = f"cat >> {site.top / name}; echo >> {site.top / name}"
        return [{"hooks": [{"type": "command", "command": command}]}]

    hooks = {name: noting(name) for name in ("PreToolUse", "PermissionRequest", "PostToolUse")}
    (site.home / ".claude").mkdir()
    settings = {"permissions": permissions, "hooks": hooks, "useAutoModeDuringPlan": False}
    (site.home / ".claude" / "settings.json").write_text(json.dumps(settings))


def subject(input):
    return input.get("command") or input["file_path"].rpartition("/")[2]


def noted(site, name):
    lines = (site.top / name).read_text().split("\n")
    return [subject(json.loads(line)["tool_input"]) for line in lines if line]


def audited(site):
    entries = site.call("audit")
    return [(subject(entry["input"]), entry["decision"], entry["by"]) for entry in entries]


@pytest.mark.parametrize("headless", [False, True], ids=["pane", "headless"])
def test_an_allowed_call_raises_no_prompt_and_the_users_settings_hold(site, headless):
    commands = ["touch allowed", "touch denied", "touch asked", "cd sub", "cat key"]
    large = write("claude", site.project / "large", "a line\n" * 40_000)
    steps = [
        large,
        write("claude", "./guarded", "x"),
        *(shell("claude", command) for command in commands),
    ]
    model = use_claude(site, [rule("try", *steps, {"text": "Tried."})])
    configure(site, deny=["Bash(touch denied)"], ask=["Bash(touch asked)", "Edit(guarded)"])
    (site.project / "sub").mkdir()
    (site.project / "sub" / "key").write_text("the secret")
    agent = {"cli": "claude", "task": "try", "headless": headless, "cwd": "."}
    site.up({"A": agent}, permissions=RULES)

    request = request_of(site, "A")
    assert "Edit(guarded)" in request["why"]
    site.call("deny", id=request["id"])
    request = request_of(site, "A")
    assert request["why"] == "Claude Code's own settings ask about this (Bash(touch asked))."
    site.call("approve", id=request["id"], input={"command": "touch edited"})
    finish(site, "A", "Tried.")

    made = {path.name for path in site.project.iterdir()}
    assert made & {"large", "allowed", "denied", "asked", "edited"} == {
        "large",
        "allowed",
        "edited",
    }
    assert saw(model, "The operator edited this call")
    assert not saw(model, "the secret")
    assert "hook error" not in site.screen("A")
    assert noted(site, "PermissionRequest") == ["guarded", "touch asked"]
    assert noted(site, "PreToolUse") == ["large", "guarded", *commands[:-1]]
    assert noted(site, "PostToolUse") == ["large", "touch allowed", "touch edited", "cd sub"]
    assert audited(site) == [
        ("large", "allow", "rule"),
        ("guarded", "deny", "operator"),
        ("touch allowed", "allow", "rule"),
        ("touch asked", "allow", "operator"),
        ("cat key", "deny", "rule"),
    ]


def test_in_plan_mode_no_rule_allows_a_change(site):
    steps = [{"tool": "EnterPlanMode"}, shell("claude", "touch early")]
    use_claude(site, [rule("try", shell("claude", "touch before"), *steps, {"text": "Tried."})])
    configure(site)
    site.up({"A": {"cli": "claude", "task": "try"}}, permissions=RULES)

    request = request_of(site, "A")
    assert (request["input"]["command"], "plan mode" in request["why"]) == ("touch early", True)
    site.call("deny", id=request["id"])
    finish(site, "A", "Tried.")
    assert not (site.project / "early").exists()
    assert audited(site) == [("touch before", "allow", "rule"), ("touch early", "deny", "operator")]


@pytest.mark.parametrize("mode", ["plan", "auto", "dontAsk", None])
def test_only_a_mode_that_would_prompt_lets_a_rule_skip_the_prompt(mode):
    prompts, call = Prompts(), {"tool_name": "Bash", "tool_input": {"command": "make"}}
    prompts.follow({"permission_mode": mode})
    prompts.follow({"permission_mode": "default", "agent_id": "a subagent"})
    assert not prompts.may_skip(call)
    prompts.follow({"permission_mode": "acceptEdits"})
    assert prompts.may_skip(call)
    assert not prompts.may_skip(call | {"tool_name": "ExitPlanMode"})
