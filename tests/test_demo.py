"""The demo, from the checkout and from the two ways to install."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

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


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_when_installed_outside_the_checkout(site, tmp_path, source):
    def run(*argv):
        subprocess.run([str(word) for word in argv], check=True, cwd=tmp_path)

    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", ROOT)
        (package,) = tmp_path.glob("*.whl")
    else:
        need("git")
        package = f"git+file://{ROOT}"
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    install = ["install", "-q", "--no-compile", "-c", ROOT / "constraints.txt", package]
    run(sys.executable, "-m", "pip", "--python", "venv/bin/python", *install)
    env = site.env | {"PYTHONPATH": "", "PATH": os.defpath}
    screen = Outer([str(tmp_path / "venv/bin/control-room"), "demo"], env, site.project)
    site.cleanup.callback(screen.close)
    screen.until("Builder wants to edit", 90)
    assert list((tmp_path / "venv").rglob("claude_plugin.js"))
