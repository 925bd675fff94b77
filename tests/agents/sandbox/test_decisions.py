"""What the room makes of a confined agent's calls, and of an agent that cannot be confined."""

import pytest
import yaml

from control_room.agents.sandbox.limits import prepare_limits
from control_room.agents.sandbox.locations import logins
from control_room.agents.sandbox.support import why_unconfined
from control_room.base.paths import RoomPaths
from control_room.cards.build import build_card
from control_room.config.sandbox import SandboxSettings
from control_room.config.settings import AgentSettings
from control_room.model import Request
from control_room.permissions.confinement import side_of
from control_room.rules.calls import Call
from control_room.rules.judge import Rules
from control_room.rules.suggest import offers
from tests.agents.headless.support import fake
from tests.agents.sandbox.support import need_sandbox
from tests.support.clis import use_claude, use_cli
from tests.support.repository import git
from tests.support.site import LINUX, bot

RULES = Rules(
    allow=["Bash", "ReadOnly", "Unsandboxed(docker compose up *)"],
    ask=["Bash(git push *)"],
    deny=["Unsandboxed(sudo *)"],
)


def call(command, leaves=False):
    input = {"command": command, "dangerouslyDisableSandbox": leaves}
    return Call("Bash", input, "/p", "/p", sandbox=side_of("Bash", input, ["gh pr"]))


@pytest.mark.parametrize(
    ("command", "leaves", "decision", "rule"),
    [
        ("while read x; do ./go $x; done < list", False, "allow", "sandbox"),
        ("git push", False, "ask", "Bash(git push *)"),
        ("ls", True, "ask", None),
        ("cd x && g'h' pr list", False, "ask", None),
        ("docker compose up -d", True, "allow", "Unsandboxed(docker compose up *)"),
        ("docker compose up -d; touch x", True, "ask", None),
        ("sudo ls", True, "deny", "Unsandboxed(sudo *)"),
    ],
)
def test_only_an_unsandboxed_rule_lets_a_command_leave(command, leaves, decision, rule):
    verdict = RULES.judge(call(command, leaves))
    assert (verdict.decision, verdict.rule) == (decision, rule)


def test_the_card_and_the_offer_say_that_a_command_leaves():
    leaving = call("make deploy", leaves=True)
    assert offers(leaving)[0] == ("Unsandboxed(make deploy)",)
    request = Request(
        id="a", agent="B", tool="Bash", input=leaving.input, created=0, sandbox="outside"
    )
    assert "leaves the sandbox" in build_card(request).warnings[0].text


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"cli": "gemini"}, "Gemini CLI has no sandbox"),
        ({"cli": "codex", "args": ("--yolo",)}, "--yolo"),
        ({"cli": "codex", "permission_mode": "workspace-write"}, "permission_mode"),
        ({"cli": "claude", "args": ("--settings=x",)}, "--settings"),
        *([({"cli": "claude"}, "install bubblewrap socat")] if LINUX else []),
    ],
)
def test_an_agent_that_cannot_be_confined_is_told_why(tmp_path, settings, cause):
    assert cause in why_unconfined(AgentSettings(**settings), {"PATH": str(tmp_path)}, tmp_path)


def test_an_unconfined_agent_is_shown_and_a_confined_one_spawns_no_way_out(site):
    need_sandbox()
    use_claude(site, [])
    team = {"Bob": fake(site, sandbox=True), "Ann": bot(sandbox=True)}
    site.up(team, permissions={"allow": ["Spawn"]})
    assert "Ann is not confined" in site.run("status").stdout
    assert "Ann is not confined" in site.run("doctor", status=1).stdout
    site.open("attach").until("not confined")
    for name, decision in (("Bob", "allow"), ("Ann", "ask")):
        verdict = site.json("rules", "test", "Bash", '{"command": "./go"}', "--agent", name)
        assert verdict["decision"] == decision
    for headers, refusal in (("CLI: sh", "cannot be confined"), ("CLI: claude\nCWD: ~", "CWD out")):
        (site.outbox("Bob") / refusal[:3]).write_text(f"KIND: spawn\nNAME: Kid\n{headers}\n\nGo.")
        site.until(lambda refusal=refusal: refusal in str(site.messages(to="Bob")))
    (site.outbox("Bob") / "last").write_text("KIND: spawn\nNAME: Kid\nCLI: claude\n\nGo.")
    kid = {"name": "Kid", "confined": True}.items()
    site.until(lambda: any(kid <= agent.items() for agent in site.call("status")["agents"]))


def test_init_lists_the_hosts_that_git_and_npm_report(site):
    use_cli(site, "claude")
    git(site, site.project, "init")
    git(site, site.project, "remote", "add", "origin", "git@code.example.test:a/b.git")
    (site.project / "package.json").write_text("{}")
    (site.project / ".npmrc").write_text("registry=https://packages.example.test/npm/\n")
    site.run("init", "--sandbox")
    written = yaml.safe_load((site.project / "agents.yaml").read_text())
    assert written["sandbox"] == {"hosts": ["code.example.test", "packages.example.test"]}


def test_each_clis_login_is_hidden_in_its_usual_folder_and_in_a_moved_one():
    hidden = {str(path) for path in logins({"HOME": "/home/ann", "CODEX_HOME": "/moved"})}
    assert {"/home/ann/.claude.json", "/home/ann/.codex/auth.json", "/moved/auth.json"} <= hidden
    assert all(path.startswith(("/home/ann/", "/moved/")) for path in hidden)


def test_missing_settings_are_closed_but_never_through_a_link(site, monkeypatch):
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"):
        monkeypatch.setenv(name, site.env[name])
    monkeypatch.setattr("tempfile.tempdir", site.env["TMPDIR"])
    project = site.project
    (project / "opencode.json").write_text("{}")
    (project / "tui.json").symlink_to(site.home / "nothing")
    (project / ".github").symlink_to(site.home)
    paths = RoomPaths(project / "agents.yaml")
    limits = prepare_limits(SandboxSettings(), paths, "A", project, site.env)
    assert limits.reserved == (project / "opencode.jsonc", project / "tui.jsonc")
    assert {project / "opencode.json", project / ".qwen"} <= set(limits.read_only)
    assert not (site.home / "hooks").exists()
    assert not (project / ".config").exists()
