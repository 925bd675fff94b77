"""Comments, seen files, the editor and the shell, on the screen."""

from pathlib import Path

from control_room.git.patches import numbered
from control_room.model.review import ReviewComment
from control_room.room.worktrees.comments import by_line, label
from tests.support.repository import commit, repository
from tests.support.site import bot


def test_a_comment_follows_its_line_or_says_that_it_has_changed():
    lines = numbered("@@ -0,0 +1,4 @@\n+pass\n+new\n+new\n+pass\n")
    moved = ReviewComment(id="1", file="a", line=3, quoted="+pass", text="Why?")
    changed = ReviewComment(id="2", file="a", line=2, quoted="+old", text="No.", sent=True)
    assert by_line([moved, changed], "a", lines) == {4: [moved], 0: [changed]}
    assert by_line([moved], "b", lines) == {}
    assert label(changed, lines[0]) == "sent · on a:2, which has changed"


def test_a_review_outlasts_escape_a_lost_terminal_and_a_crash(site):
    repository(site)
    site.up({"A": bot("--osc", worktree=True)})
    folder = Path(site.call("worktrees")[0]["path"])
    commit(site, folder, "app.py", "one\n2\nthree\n")
    commit(site, folder, "tax.py", "rate = 7\n")
    (folder / "way out").symlink_to(site.home / ".gitconfig")
    screen = site.open()
    screen.until("A")
    screen.command("v")
    screen.until("3 files")
    screen.send("jcSpell it")
    screen.until("Spell it")
    screen.send("\x1b")
    screen.until("┃ Spell it")
    screen.send("c out.\rscName the [b]rate")
    screen.until(lambda: "[b]rate" in str(site.call("reviewnotes", agent="A")))
    site.kill_room()

    site.run("up", "-d")
    screen = site.open(env={"EDITOR": "echo edited >>"}, cols=100, rows=30)
    screen.until("A")
    screen.command("v")
    for text in ("✓ app.py", "┃ Spell it out.", "send 2"):
        screen.until(text)
    assert site.messages(to="A") == []
    screen.send("SS")
    screen.until("No comment waits")
    (sent,) = site.messages(to="A")
    assert "app.py:2\n> 2\n\nSpell it out.\n\nReview comment on tax.py:1" in sent["body"]
    screen.until("┃ sent")
    screen.send("E")
    screen.until("+edited")
    screen.gone("✓ app.py")
    screen.send("llE")
    screen.until("way out was not opened")
    assert "edited" not in (site.home / ".gitconfig").read_text()

    screen.send("\x1b")
    screen.gone("A's changes")
    screen.command("%")
    screen.until("A-shell")
    assert site.call("openshell", agent="A")["name"] == "A-shell"
    screen.send("touch from-shell; exit 3\r")
    screen.until(lambda: len(site.call("status")["agents"]) == 1)
    assert (folder / "from-shell").exists()
    site.until(lambda: "a-shell" not in site.database.with_name("ports.json").read_text())
    assert not [item for item in site.call("inbox") if item["kind"] == "failure"]
