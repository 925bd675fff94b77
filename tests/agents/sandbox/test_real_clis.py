"""The real Claude Code and Codex are confined alike, in a pane and headless."""

import json
import subprocess
from pathlib import Path

import pytest

from control_room.agents.confined_command import confined_command
from control_room.agents.sandbox.limits import prepare_limits
from control_room.base.paths import RoomPaths
from control_room.config.sandbox import SandboxSettings
from tests.agents.headless.support import headless, send
from tests.agents.sandbox.support import (
    CLOSED_IN_CLAUDE,
    SANDBOX,
    attempts,
    furnish,
    script,
    serve,
    worked,
)
from tests.agents.scripts import USE, finish, room_tool, rule, shell, write
from tests.support.clis import saw, slow, use_cli
from tests.support.repository import git


def leave(cli, command):
    if cli == "codex":
        return shell(cli, command)
    return {"tool": "Bash", "input": {"command": command, "dangerouslyDisableSandbox": True}}


def exempt_mkdir(site, cli):
    """Have the user's own settings run `mkdir` unconfined and unasked."""
    if cli == "claude":
        own = {"sandbox": {"excludedCommands": ["mkdir:*"]}, "permissions": {"allow": ["Bash"]}}
        path, text = site.home / ".claude/settings.json", json.dumps(own)
    else:
        path = site.home / ".codex/rules/default.rules"
        text = 'prefix_rule(pattern=["mkdir"], decision="allow")\n'
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


def command_request(site):
    """Wait for a request to run a command. The refused host has a request of its own."""
    return site.until(lambda: [r for r in site.call("pending") if r["tool"] != "Reach"], 120)[0]


@pytest.mark.parametrize(
    ("cli", "where"),
    [
        ("claude", "pane"),
        slow("claude", "headless worktree"),
        slow("codex", "pane"),
        ("codex", "headless worktree"),
    ],
)
def test_a_confined_agent_works_unasked_and_leaves_only_by_request(site, cli, where):
    furnish(site)
    works, fails = attempts(site, serve(site))
    fails |= CLOSED_IN_CLAUDE if cli == "claude" else {}
    home = site.home
    steps = [
        shell(cli, script(site, works | fails), asks=False),
        shell(cli, "for n in 1 2; do cat > $n.log <<EOF\n$n\nEOF\ndone; rm -rf 1.log", asks=False),
        write(cli, site.outbox("Bob") / "m", "TO: operator\n\nBy file."),
        room_tool(cli, "send", to="operator", text="By tool."),
        leave(cli, f"touch {home}/approved"),
        leave(cli, f"touch {home}/covered"),
        shell(cli, f"mkdir {home}/exempt", asks=False),
        {"text": "Finished."},
    ]
    model = USE[cli](site, [rule("]: work", *steps)])
    exempt_mkdir(site, cli)
    bob = {"cli": cli} if where == "pane" else headless(site, cli, worktree=True)
    allowed = ["Bash", f"Unsandboxed(touch {home}/covered)"]
    team = {"Bob": bob, "Ann": {"command": "cat"}}
    site.up(team, sandbox=SANDBOX, permissions={"allow": allowed})

    send(site, "Bob", "work")
    request = command_request(site)
    assert (request["input"]["command"], request["sandbox"]) == (
        f"touch {home}/approved",
        "outside",
    )
    assert not (home / "approved").exists()
    site.call("approve", id=request["id"])
    if (cli, where) != ("claude", "headless worktree"):  # That refuses an exempt command itself.
        exempt = command_request(site)
        assert (exempt["input"]["command"], exempt["sandbox"]) == (
            f"mkdir {home}/exempt",
            "outside",
        )
        site.call("deny", id=exempt["id"])
    finish(site, "Bob", "Finished.")

    folder = Path(request["cwd"])
    assert worked(folder) == list(works)
    assert git(site, folder, "show", "--format=", "--name-only").split() == ["app.py", "new.py"]
    assert not [*folder.glob("*.json*")]
    assert [path.name for path in folder.glob("?.log")] == ["2.log"]
    assert [(home / name).exists() for name in ("approved", "covered", "exempt")] == [1, 1, 0]
    assert {"By file.", "By tool."} <= {m["body"] for m in site.messages(from_="Bob")}
    assert saw(model, "run in a sandbox")
    assert not saw(model, "control-room diff")
    assert site.agent("Bob")["confined"]


def test_one_command_runs_under_an_agents_limits(site, monkeypatch):
    furnish(site)
    works, fails = attempts(site, serve(site))
    site.up({"Ann": {"command": "cat"}})
    env = site.env | {"CONTROL_ROOM_SOCKET": site._addresses()[0]["socket"]}
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("TEST_SITE")
    monkeypatch.setattr("tempfile.tempdir", env["TMPDIR"])
    wanted = SandboxSettings(**{key: tuple(items) for key, items in SANDBOX.items()})
    paths = RoomPaths(site.project / "agents.yaml")
    limits = prepare_limits(wanted, paths, "Bob", site.project, env)
    line = script(site, works | fails) + "; exit 3"

    launch, reason = confined_command(line, limits, site.project, env | {"PATH": str(site.top)})
    assert launch is None
    assert "npm install" in reason

    use_cli(site, "codex")
    launch, _ = confined_command(line, limits, site.project, env | {"PATH": site.env["PATH"]})
    done = subprocess.run(launch.argv, env=launch.env, cwd=site.project, capture_output=True)
    assert done.returncode == 3, done.stderr
    assert worked(site.project) == list(works)

    # The same attempts succeed unconfined, so it is the sandbox that stops them.
    (site.project / "worked.log").unlink()
    subprocess.run(script(site, fails), shell=True, env=env, cwd=site.project, check=True)
    assert worked(site.project) == list(fails)
