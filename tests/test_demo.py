"""The demo, from the checkout and from the two ways to install."""

import os
import subprocess
import sys
import venv
from pathlib import Path

from tests.support.clis import need
from tests.support.outer import Outer

ROOT = Path(__file__).parents[1]


def test_approving_gets_the_fix_made_and_tested(site):
    screen = site.open("demo")
    for text in ("Lead · scripted", "❯ Relay message from Lead", "+     total = sum(prices)"):
        screen.until(text)
    screen.command("ay")
    screen.until("$ python3 -B -m unittest")
    screen.until("just now")
    screen.command("ay")
    screen.until("The discount is fixed")
    screen.command("qy")
    assert screen.exit_status() == 0
    site.until(lambda: not list((site.top / "tmp").iterdir()))


def test_denying_changes_what_follows(site):
    site.run("demo", "-d")
    site.run("deny", site.wait_request()["id"], "--reason", "write a test first")
    assert "write a test first" in site.wait_message(from_="Lead", to="operator")["body"]
    assert "price * (1 - discount)" in next(site.top.rglob("cart.py")).read_text()


def test_the_top_level_team_is_valid(site):
    assert len(site.json("-f", str(ROOT / "agents.yaml"), "check")["agents"]) > 1


def test_it_runs_when_installed_from_a_wheel_and_from_git(site, tmp_path):
    def pip(*words):
        subprocess.run(
            [sys.executable, "-m", "pip", "-qq", *map(str, words)], check=True, cwd=tmp_path
        )

    need("git")
    venv.create(tmp_path / "venv")
    install = ["--python", "venv/bin/python", "install", "--no-compile"]
    pip("wheel", "--no-deps", ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    env = site.env | {"PYTHONPATH": "", "PATH": os.defpath}
    for source in (["-c", ROOT / "constraints.txt", wheel], ["--no-deps", f"git+file://{ROOT}"]):
        pip(*install, *source)
        screen = Outer([str(tmp_path / "venv/bin/control-room"), "demo"], env, site.project)
        site.cleanup.callback(screen.close)
        screen.until("Builder wants to edit", 90)
        site.run("down")
        assert list((tmp_path / "venv").rglob("control_room/agents/claude/plugin.js"))
        pip(*install[:2], "uninstall", "-y", "control-room")
