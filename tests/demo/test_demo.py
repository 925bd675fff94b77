"""The demo, from the checkout and from the two ways to install."""

import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from tests.support.clis import need
from tests.support.outer import Outer

ROOT = Path(__file__).parents[2]


def test_approving_gets_the_fix_made_and_tested(site):
    screen = site.open("demo")
    for text in ("Lead · scripted", "❯ Relay message from Lead", "+     total = sum(prices)"):
        screen.until(text)
    screen.command("ay")
    screen.until("$ python3 -B -m unittest")
    screen.until("just now")
    screen.command("ay")
    screen.until("The discount is fixed")
    screen.send("\x1b[27u")
    screen.command("2\x03")
    screen.until(lambda: "then q ends the demo" in site.screen("Builder"))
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
    """The dependencies are borrowed, to spare CI a second download. The next test covers them."""

    def pip(verb, *words):
        flags = ["-qq", "--no-deps", "--no-build-isolation", "--no-index"]
        argv = [sys.executable, "-m", "pip", verb, *flags, *map(str, words)]
        subprocess.run(argv, check=True, cwd=tmp_path)

    # Not the checkout itself: if that is shallow, pip's clone of it can fork without end.
    repository = tmp_path / "repository"
    git = [need("git"), "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    git += ["--git-dir", str(repository), "--work-tree", str(ROOT)]
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "All"]):
        subprocess.run([*git, *words], check=True, cwd=ROOT, env=site.env)
    pip("wheel", ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    for name, source in (("wheel", wheel), ("git", f"git+file://{repository}")):
        target = tmp_path / name
        pip("install", "--no-compile", "--target", target, source)
        env = site.env | {"PYTHONPATH": str(target), "PATH": os.defpath}
        screen = Outer([str(target / "bin/control-room"), "demo"], env, site.project)
        site.cleanup.callback(screen.close)
        screen.until("Builder wants to edit", 90)
        site.run("down")
        assert (target / "control_room/ui/__pycache__").exists()  # So it was this copy that ran.
        assets = (p for p in ROOT.glob("control_room/**/*") if p.suffix in (".js", ".html", ".css"))
        wanted = {path.relative_to(ROOT) for path in assets}
        assert wanted
        assert all((target / path).exists() for path in wanted)
    # The schema's descriptions are read from the installed source.
    assert "Its first message" in site.run("schema", env=env).stdout


def test_every_library_that_it_imports_is_a_declared_dependency():
    def plain(name):
        return re.split(r"[^\w-]", name)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = {plain(requirement) for requirement in project["dependencies"]}
    source = "".join(path.read_text() for path in ROOT.glob("control_room/**/*.py"))
    imported = set(re.findall(r"(?m)^ *(?:from (\w+)[\w.]* import |import (\w+)[\w.]*$)", source))
    owners = packages_distributions()
    used = {plain(owners[a or b][0]) for a, b in imported if (a or b) in owners}
    assert used - {"control-room"} - declared == set()
