"""From a folder with no file to a team."""

import click
import pytest
import yaml
from click.testing import CliRunner

from control_room.agents.gemini import extension
from control_room.base.errors import RoomError
from control_room.cli import first_file
from control_room.cli.first_file import Given
from tests.support.repository import repository


@pytest.fixture
def project(site, monkeypatch):
    """A project on a machine with three CLIs, whose sandbox works and which links on request."""
    repository(site)
    for name, value in site.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(first_file, "installed_clis", lambda: ["claude", "codex", "gemini"])
    monkeypatch.setattr(first_file, "why_unconfined", lambda *_: None)
    monkeypatch.setattr(extension, "link", lambda _: (site.home / "linked").touch())
    return site.project


def answer(folder, typed, **given):
    """Return what was said, and the settings that were written."""
    path = folder / "agents.yaml"
    ask = click.Command("ask", callback=lambda: first_file.set_up(path, Given(**given), asks=True))
    said = CliRunner().invoke(ask, input=typed, catch_exceptions=False).output
    return said, yaml.safe_load(path.read_text()) if path.exists() else None


def test_the_defaults_turn_everything_on_in_under_24_rows(site, project):
    said, written = answer(project, "\n" * 5)
    team = [(a["cli"], a["worktree"], a.get("sandbox")) for a in written["agents"].values()]
    assert team == [("claude", True, None), ("codex", True, None), ("gemini", True, False)]
    assert written["sandbox"] and "ReadOnly" in written["permissions"]["allow"]
    assert (site.home / "linked").exists()
    assert sum(len(line) // 80 + 1 for line in said.splitlines()) <= 20


def test_each_question_can_be_refused(site, project):
    said, written = answer(project, "cluade\n,\nGemini, codex\nn\nn\nn\nn\n")
    assert "'cluade' is not an installed agent CLI. Use: claude, codex, gemini." in said
    assert list(written) == ["agents"]
    assert [agent["cli"] for agent in written["agents"].values()] == ["gemini", "codex"]
    assert "`control-room link gemini`" in said and not (site.home / "linked").exists()


def test_a_slip_is_asked_again_and_a_check_that_will_ask_is_announced(project, monkeypatch):
    monkeypatch.setattr(first_file, "installed_clis", lambda: ["claude"])
    (project / "Makefile").write_text("test:\n\ttrue\n")
    said, written = answer(project, "yse\n Yes\n\nNO\n")
    assert "Type y or n." in said and list(written) == ["agents", "worktrees", "sandbox"]
    assert "you are asked before each run" in said


def test_an_option_answers_its_question(project):
    said, written = answer(project, "", clis=["codex"], worktrees=False, sandbox=False, rules=True)
    assert "?" not in said and list(written) == ["agents", "permissions"]


def test_what_would_not_work_is_not_the_default(project, monkeypatch):
    monkeypatch.setattr(first_file, "why_unconfined", lambda *_: "The sandbox needs socat.")
    (project / "app.py").write_text("not committed")
    said, written = answer(project, "\n\n", clis=["claude"])
    assert "The sandbox stays off. The sandbox needs socat." in said
    assert "uncommitted changes" in said and list(written) == ["agents", "permissions"]


def test_stopping_at_a_question_writes_nothing(project):
    assert answer(project, "\n\n")[1] is None


def test_a_failed_link_keeps_the_file(project, monkeypatch):
    def fail(_):
        raise RoomError("Gemini CLI did not link it.")

    monkeypatch.setattr(extension, "link", fail)
    said, written = answer(project, "\n\n\n", clis=["gemini"])
    assert written and "did not link it" in said and "`control-room link gemini`" in said


def test_the_offer_of_a_team_can_be_declined(site):
    (site.top / "claude").symlink_to("/bin/cat")
    site.env["PATH"] = f"{site.top}:{site.env['PATH'].split(':')[0]}"
    screen = site.open(cols=80, rows=24)
    screen.until("Set up a team in")
    screen.send("n\r")
    assert screen.exit_status() == 2
    assert "control-room demo" in screen.text() and not list(site.project.iterdir())
