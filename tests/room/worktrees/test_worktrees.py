"""Worktrees, review and merging, with the real git."""

import json
from pathlib import Path

from tests.support.clis import need
from tests.support.repository import commit, git, repository
from tests.support.site import bot


def folders(site):
    return {tree["agent"]: Path(tree["path"]) for tree in site.call("worktrees")}


def test_a_folder_that_cannot_have_worktrees_says_why(site):
    need("git")
    site.up({"A": bot(worktree=True)})
    assert "git init" in site.screen("A")
    git(site, site.project, "init")
    site.run("restart", "A", status=1)
    assert "no commits yet" in site.screen("A")


def test_a_worktree_from_its_set_up_to_its_removal(site):
    repository(site)
    (site.project / ".env").write_text("KEY=1")
    rules = {"allow": ["Edit(**)"], "deny": ["Read(secret)"]}
    setup = {
        "copy": ".env",
        "setup": "cat .env >> setup.log; echo $PORT > port.log",
        "port": "PORT",
    }
    site.up({"A": bot("--osc", worktree=True)}, worktrees=setup, permissions=rules)
    site.wait_state("A", "idle")
    site.call("restart", agent="A")
    mine = folders(site)["A"]
    assert not mine.is_relative_to(site.project)
    (manual,) = site.rooms.glob("*/agents/A/instructions.md")
    assert f"The ports {int((mine / 'port.log').read_text())} to" in manual.read_text()
    assert git(site, mine, "branch", "--show-current") == "room/A\n"

    calls = [("Write", mine / "x"), ("Read", mine / "secret"), ("Read", site.project / "secret")]
    asks = [f"!do control-room ask {t} '{json.dumps({'file_path': str(p)})}'" for t, p in calls]
    wish = "KIND: spawn\\nNAME: B\\nCLI: cat\\nBASE: main~1\\nROLE: Test it.\\n"
    site.run("send", "A", "\n".join([*asks, f"!do printf '{wish}' > $AGENT_RELAY_OUTBOX/s"]))
    site.call("approve", id=site.wait_request()["id"])
    assert [entry["decision"] for entry in site.call("audit")][:3] == ["allow", "deny", "deny"]
    assert (mine / "setup.log").read_text() == "KEY=1"
    site.until(lambda: "B" in folders(site))
    assert not (folders(site)["B"] / "app.py").exists()

    commit(site, mine, "app.py", "one\n2\nthree\n")
    (mine / "new file.txt").write_text("fresh\n")
    assert [(f["path"], f["added"], f["removed"]) for f in site.call("diff", agent="a")] == [
        ("app.py", 1, 1),
        ("new file.txt", 1, 0),
    ]
    assert "+fresh" in site.run("diff", "A").stdout
    assert git(site, mine, "status", "--short") == '?? "new file.txt"\n'
    assert "has not committed new file.txt" in site.run("merge", "A", status=1).stderr
    assert "Release it first" in site.run("clean", "A", status=1).stderr
    site.call("release", agent="A")
    said = site.run("clean", "A", status=1).stderr
    assert "uncommitted: new file.txt" in said
    assert "Change app.py" in said
    (mine / "new file.txt").unlink()
    site.run("merge", "A")
    assert (site.project / "app.py").read_text() == "one\n2\nthree\n"
    site.run("clean", "A")
    assert not mine.exists()
    assert "room/A" not in git(site, site.project, "branch")


def test_review_comment_and_a_merge_that_conflicts(site):
    repository(site)
    site.up({name: bot("--osc", worktree=True) for name in "AB"})
    trees = folders(site)
    for name, folder in trees.items():
        commit(site, folder, "app.py", f"one\nby {name}\nthree\n")
    site.call("send", to="A", text="hello")
    screen = site.open()
    screen.until("A and B are both changing app.py")
    screen.command("v")
    screen.until("▲ also B")
    screen.send("jcUse a constant.\rS")
    wanted = "Review comment on app.py:2\n> by A\n\nUse a constant."
    screen.until(lambda: site.messages(to="A", body=wanted))

    (site.project / "app.py").write_text("dirty")
    assert "uncommitted changes, in app.py" in site.run("merge", "B", status=1).stderr
    git(site, site.project, "checkout", "app.py")
    site.call("merge", agent="B")
    before = git(site, site.project, "rev-parse", "HEAD")
    screen.send("M")
    for text in ("Give A the job?", "cannot be merged yet", "room/A does not merge into main"):
        screen.until(text)
    screen.send("y")
    screen.until(lambda: [m for m in site.messages(to="A") if "conflicts in app.py" in m["body"]])
    assert git(site, site.project, "rev-parse", "HEAD") == before
    assert git(site, site.project, "status", "--short") == ""
    assert site.call("diff", agent="B") == []


def test_the_room_warns_of_what_a_new_worktree_lacks(site):
    repository(site)
    hook = site.project / ".git/hooks/post-checkout"
    hook.write_text("#!/bin/sh\necho No LFS here; exit 2\n")
    hook.chmod(0o755)
    site.up({"A": bot("--osc", worktree=True)})
    site.wait_state("A", "idle")
    said = site.run("status")
    assert "In A's worktree: The post-checkout hook failed: No LFS" in said.stdout + said.stderr


def test_doctor_checks_the_version_of_git(site):
    path = {"PATH": str(site.top)}
    assert "git: absent" in site.run("doctor", env=path).stdout
    program = site.top / "git"
    program.write_text("#!/bin/sh\necho git version 2.30.0\n")
    program.chmod(0o755)
    assert "git: ready, version 2.30.0" in site.run("doctor", env=path).stdout
    program.write_text("#!/bin/sh\necho git version 2.25.1\n")
    found = json.loads(site.run("doctor", "--json", env=path, status=1).stdout)[-1]
    assert (found["cli"], found["version"]) == ("git", "2.25.1")
    assert "need git 2.30 or later" in found["problems"][0]
