"""Undo in a running room: by mail and by typing, from the command line and the screen."""

import os

from tests.support.picture import save_png
from tests.support.repository import git, repository
from tests.support.site import bot


def turns(site):
    return [(each["turn"], each["files"]) for each in site.call("checkpoints", agent="Dev")]


def test_turns_by_mail_and_by_typing_are_undone_and_redone(site):
    repository(site)
    app = site.project / "app.py"
    app.write_text("good and uncommitted\n")
    site.up({"Dev": bot("--osc")})
    wait = "until test -e ../go; do sleep 0.05; done"
    site.run("send", "Dev", f"!do echo spoilt > app.py; git commit -qam Spoil; {wait}")
    site.wait_state("Dev", "working")
    assert "Dev is working" in site.run("undo", "Dev", "--force", status=1).stderr
    (site.top / "go").touch()
    site.until(lambda: turns(site) == [(1, ["app.py"])])
    assert "-good and uncommitted\n+spoilt" in site.run("diff", "Dev", "--turn", "1").stdout
    said = site.run("undo", "Dev").stdout
    assert "Undid Dev's turn 1." in said and "Spoil" in said and "ignored files" in said
    assert app.read_text() == "good and uncommitted\n"
    assert git(site, site.project, "status", "--short") == " M app.py\n"
    site.until(lambda: any("undid your work in turn 1" in text for text in site.heard("Dev")))
    site.call("redo", agent="Dev")
    assert app.read_text() == "spoilt\n"
    site.until(lambda: len(site.heard("Dev")) == 3)
    site.wait_state("Dev", "idle")

    screen = site.open("attach", cols=130, rows=34)
    screen.until("brought back")

    def shows(text, picture):
        screen.until(text)
        if "PICTURES" in os.environ:
            screen.idle(2)
            save_png(screen, f"{os.environ['PICTURES']}/{picture}.png")

    screen.send("!do echo typed > app.py; echo new > cart.py\r")
    site.until(lambda: turns(site)[-1] == (4, ["app.py", "cart.py"]))
    screen.command("v")
    screen.until("Dev's changes")
    screen.send("u")
    shows("file 1 of 2", "turns")
    screen.send("lr")
    screen.until("Undo Dev's turn 4?")
    screen.send("y")
    site.until(lambda: not (site.project / "cart.py").exists())
    site.until(lambda: turns(site)[-1] == (5, []))
    site.until(lambda: not site.call("checkpoints", agent="Dev")[-1]["open"])
    app.write_text("mine\n")
    assert "a later change to app.py" in site.run("undo", "Dev", status=1).stderr
    screen.send("\x1b")
    screen.until("in the folder that it shares")
    screen.gone("turn by turn")
    screen.send("\x1b")
    screen.until(lambda: "Esc close" not in screen.text())
    screen.command("U")
    shows("undo anyway", "preview")
    screen.send("y")
    site.until(lambda: app.read_text() == "spoilt\n")
    screen.command("t")
    screen.send("\r")
    screen.until("Dev's turns")
    screen.send("g")
    shows("Files · turn 1", "threads")
    assert site.warnings() == ""


def test_a_turn_goes_on_outside_git_and_when_its_checkpoint_fails(site):
    site.up({"Dev": bot("--osc"), "Ops": bot("--osc")})
    site.wait_state("Dev", "idle")
    assert sum("no undo" in note for note in site.call("status")["notes"]) == 1
    assert site.warnings() == ""
    (site.project / ".git").write_text("broken")
    site.call("send", to="Dev", text="Hello")
    site.until(lambda: site.heard("Dev"))
    assert "Dev's checkpoint failed" in site.warnings()
    site.run("down")
    site.write({"Dev": bot("--osc")}, checkpoints=False)
    site.run("up", "-d", "--accept")
    assert "checkpoints: false" in site.run("undo", "Dev", status=1).stderr
