"""The demo, from the checkout and from the two ways to install."""

import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from control_room.ui.answer_guard import SETTLE
from tests.support.clis import need
from tests.support.outer import Outer

ROOT = Path(__file__).parents[2]


def test_two_approvals_and_an_answer_finish_the_three_tasks(site):
    screen = site.open("demo")
    for text in ("Lead · scripted", "❯ Relay message from Lead", "+     total = sum(prices)"):
        screen.until(text)
    screen.command("ay")
    screen.until("$ python3 -m unittest")
    screen.until("just now")
    screen.command("ay")
    screen.until("Builder asks")
    screen.idle(SETTLE)
    screen.send("r")
    screen.until("Reply to Builder")
    screen.send("Spring sale\r")
    screen.until("Lead writes")
    assert [task["after"] for task in site.call("tasks")] == [[], ["1"], ["2"]]
    assert next(site.top.rglob("NOTES.md")).read_text().startswith("# Spring sale\n")
    screen.command("S")
    for text in ("Tasks: 0 open", "done    #3 Write the release note", "announces Spring sale"):
        screen.until(text)
    screen.command("2\x03")
    screen.until(lambda: "then q ends the demo" in site.screen("Builder"))
    screen.command("qy")
    assert screen.exit_status() == 0
    site.until(lambda: not list((site.top / "tmp").iterdir()))


def test_a_denial_blocks_the_task_until_the_operator_replies(site):
    site.run("demo", "-d")
    site.run("deny", site.wait_request()["id"], "--reason", "write a test first")
    (item,) = site.until(lambda: [i for i in site.call("inbox") if i["kind"] == "blocked"])
    assert "write a test first" in item["text"]
    assert "price * (1 - discount)" in next(site.top.rglob("cart.py")).read_text()
    site.run("inbox", "reply", item["id"], "Go on")
    site.run("approve", site.wait_request()["id"])
    site.until(lambda: [r["agent"] for r in site.call("pending")] == ["Reviewer"])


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
