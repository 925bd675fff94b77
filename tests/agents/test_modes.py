"""The room says when it overrides a CLI's configured mode, and `inherit` follows that mode."""

import json

import pytest

from control_room.agents.modes import overridden_modes
from control_room.config.changes import concerns
from control_room.config.settings import AgentSettings, Settings
from tests.agents.scripts import EACH_CLI, USE, finish, request_of, rule, shell, write
from tests.support.clis import saw

CONFIGURED = {"claude": "acceptEdits", "codex": "never", "gemini": "auto_edit"}


def configure(home):
    """Add to each CLI's settings a mode in which it edits files without asking."""
    additions = {
        ".claude": {"permissions": {"defaultMode": "acceptEdits"}},
        ".gemini": {"general": {"defaultApprovalMode": "auto_edit"}},
    }
    for folder, addition in additions.items():
        path = home / folder / "settings.json"
        path.parent.mkdir(exist_ok=True)
        settings = json.loads(path.read_text()) if path.exists() else {}
        for key, section in addition.items():
            settings[key] = settings.get(key, {}) | section
        path.write_text(json.dumps(settings))
    path = home / ".codex" / "config.toml"
    path.parent.mkdir(exist_ok=True)
    rest = path.read_text() if path.exists() else ""
    path.write_text(f'approval_policy = "never"\nsandbox_mode = "workspace-write"\n{rest}')


@pytest.mark.parametrize(("cli", "mode"), CONFIGURED.items())
def test_a_note_names_a_mode_only_where_the_room_chose_over_it(tmp_path, cli, mode):
    def notes(**settings):
        team = [AgentSettings(cli=cli, **settings)] * 2
        return overridden_modes(team, tmp_path / "project", {"HOME": str(tmp_path)})

    assert notes() == []
    configure(tmp_path)
    [note] = notes()
    assert f"not in your {mode} mode" in note
    assert f"`permission_mode: inherit` to follow {tmp_path}/.{cli}/" in note
    assert notes(permission_mode="inherit") == notes(permission_mode="default") == []
    assert notes(args=("--yolo", "--permission-mode=plan")) == []


def test_changing_to_inherit_needs_consent():
    old, new = (
        Settings(agents={"A": AgentSettings(cli="claude", permission_mode=mode)})
        for mode in (None, "inherit")
    )
    assert concerns(old, new) == ["A has another permission_mode"]


def test_the_note_is_in_check_and_status_and_on_the_screen_once(site):
    configure(site.home)
    site.up({"A": {"cli": "claude", "command": ["sh", "-c", "echo begun; exec cat"]}})
    note = "Claude Code runs in default mode here"
    assert f"Note: {note}" in site.run("check").stderr
    assert f"Note: {note}" in site.run("status").stdout
    first = site.open("attach")
    first.until(note)
    first.command("d")
    first.exit_status()
    second = site.open("attach")
    second.until("begun")
    assert note not in second.text()


@pytest.mark.parametrize("cli", EACH_CLI)
def test_an_inherited_mode_applies_and_deny_and_ask_rules_still_hold(site, cli):
    steps = [write(cli, site.project / f"{cli}.{name}", "x") for name in ("free", "banned")]
    steps.append(shell(cli, f"mkdir {cli}.asked", asks=False))
    model = USE[cli](site, [rule(r"\]: try", *steps, {"text": "Tried."})])
    configure(site.home)
    if cli == "claude":  # It would first offer its auto mode.
        state, seen = site.home / ".claude.json", {"hasSeenAutoDefaultNudge": True}
        state.write_text(json.dumps(json.loads(state.read_text()) | seen))
    team = {cli: {"cli": cli, "permission_mode": "inherit", "task": "try"}}
    site.up(team, permissions={"ask": ["Bash(mkdir *)"], "deny": ["Edit(*.banned)"]})
    request = request_of(site, cli)
    assert request["input"]["command"] == f"mkdir {cli}.asked"
    site.call("deny", id=request["id"])
    finish(site, cli, "Tried.")
    assert [path.suffix for path in site.project.glob(f"{cli}.*")] == [".free"]
    assert saw(model, "Edit(*.banned)")
