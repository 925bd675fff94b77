"""Cards, and that nothing on them is answered by accident."""

import re
import select
import time
from pathlib import Path

from control_room.model import Request
from control_room.ui import card
from control_room.ui.lines import plain
from tests.support.asking import answer, ask, room


def test_a_card_hides_nothing_and_takes_no_focus(site):
    screen = room(site, "Other", "Bot")
    file = ask(site, "Bash", {"command": "ls \x1b[2K\u202egpj.sh [bold]x[/]", "timeout": 5})
    for text in ("⟨U+001B⟩[2K⟨U+202E⟩gpj.sh [bold]x[/]", "timeout: 5", "1 needs you", "needs you"):
        screen.until(text)
    screen.send("y\r")
    screen.until(lambda: site.heard("Other") == ["y"])
    assert len(site.call("pending")) == 1
    screen.command("an")
    assert answer(screen, file)["behavior"] == "deny"


def test_an_edit_is_a_coloured_diff_and_a_long_one_says_what_is_out_of_view(site):
    screen = room(site)
    new = "".join(f"new line {n}\n" for n in range(100))
    ask(site, "Edit", {"file_path": "a.py", "old_string": "old line\n", "new_string": new})
    removed, added = (screen.term.style(*screen.find(t)) for t in ("- old line", "+ new line 0"))
    assert removed["fg"] != added["fg"]
    screen.until("more lines")
    screen.command("aG")
    screen.until("new line 99")
    patch = {"command": "*** Begin Patch\n*** Delete File: /shop/b.py\n*** End Patch"}
    waiting = Request(id="", agent="Bot", tool="apply_patch", input=patch, created=0, cwd="/shop")
    assert plain(card.list_row(waiting)) == "Bot · apply_patch b.py"


def test_a_held_key_answers_one_request_only(site):
    screen = room(site, "One", "Two")
    first = ask(site, "Bash", {"command": "echo first"}, "One", "a")
    screen.until("$ echo first")
    ask(site, "Bash", {"command": "rm -rf everything"}, "Two", "b")
    screen.until("2 need you")
    screen.command("ay")
    screen.until(lambda: screen.send("y") or ("too soon" in screen.text() and first.exists()))
    screen.until("$ rm -rf everything")
    assert [request["agent"] for request in site.call("pending")] == ["Two"]


def test_a_card_that_was_not_seen_is_not_answered(site):
    site.write(
        {"A": {"command": """control-room ask Bash '{"command": "make"}' & """ * 3 + "wait"}}
    )
    screen = site.open(cols=80, rows=24)
    select.select([screen.child.fd], [], [], 30)
    time.sleep(0.3)  # The terminal is slow to answer.
    screen.until("3 need you")

    def refuses(keys, left):
        screen.send(keys)
        screen.command("?")
        screen.until("━ Keys ━")
        assert len(site.call("pending")) == left
        screen.send("\x1b[27u")
        screen.gone("━ Keys ━")

    screen.command("a")
    screen.until("1 of 3 · just now")
    refuses("\x1c:request\r", 3)
    refuses("\x1clyy", 3)  # Nothing has changed, so no dialog takes the y.
    screen.resize(80, 5)
    screen.until("needs a taller window")
    screen.command("ay\x1c?")
    screen.until("━ Keys ━")
    screen.send("\x1b[27u")
    screen.resize(80, 24)
    screen.until("$ make")
    assert len(site.call("pending")) == 3

    site.call("deny", id=site.wait_request()["id"])
    time.sleep(0.8)  # The terminal reads nothing, and so still shows the first card.
    refuses("y", 2)

    screen.command("?")
    screen.until("━ Keys ━")
    site.call("deny", id=site.wait_request()["id"])
    screen.idle(0.8)
    refuses("\x1b[27uy", 1)

    site.call("deny", id=site.wait_request()["id"])
    time.sleep(0.1)
    screen.command("d")
    time.sleep(0.3)
    assert screen.exit_status() == 0
    assert "^[" not in screen.text()  # The terminal's late answers are not left to the shell.


def test_a_paste_or_stray_typing_answers_nothing(site):
    screen = room(site)
    ask(site, "Bash", {"command": "rm x"})
    screen.until("$ rm x")
    screen.command("a\x1b[200~y\x1b[201~\x1b[27u")
    screen.command("atry")
    screen.until("too soon")
    assert len(site.call("pending")) == 1


def test_an_invalid_edit_is_refused_and_kept(site):
    screen = room(site)
    file = ask(site, "Deploy", {"to": "production"})
    screen.until("to: production")
    screen.command("ae")
    screen.until("Edit the input, as JSON")
    screen.send('\x0b{"to": "staging"\x1b[B\x15\x0b\x1b[B\x0b\x13')
    screen.until("not valid JSON")
    screen.until('{"to": "staging"')
    screen.send("}\x13")
    assert answer(screen, file) == {
        "behavior": "allow",
        "input": {"to": "staging"},
        "message": None,
    }


def test_the_mouse_approves(site):
    screen = room(site)
    file = ask(site, "Bash", {"command": "make"})
    screen.until("$ make")
    screen.until("just now")
    screen.click(" approve ")
    assert answer(screen, file)["behavior"] == "allow"


def test_on_a_small_screen_the_count_shows_and_the_card_comes_on_demand(site):
    screen = room(site, "Bot", "B", "C", cols=80, rows=24)
    file = ask(site, "Bash", {"command": "make"})
    screen.until("1 needs you")
    screen.command("a")
    screen.until("$ make")
    screen.until("just now")
    screen.send("y")
    assert answer(screen, file)["behavior"] == "allow"
    screen.send("\x1b")
    screen.until("1 Bot")


def test_always_offers_rules_and_settles_the_requests_that_they_cover(site):
    screen = room(site, "One", "Two")
    first = ask(site, "Bash", {"command": "cargo test one"}, "One", "a")
    screen.until("$ cargo test one")
    second = ask(site, "Bash", {"command": "cargo test two"}, "Two", "b")
    screen.until("2 need you")
    screen.command("aa")
    screen.until("● Bash(cargo test *)")
    screen.send("\x1b[A")
    screen.until("● Bash(cargo test one)")
    screen.send("\x1b[B")
    screen.until("● Bash(cargo test *)")
    screen.send("\r")
    assert [answer(screen, file)["behavior"] for file in (first, second)] == ["allow"] * 2

    screen.command("Atest two")
    screen.until("1 shown")
    screen.send("\r")
    screen.until("by rule Bash(cargo test *)")
    screen.send("q\x1b[27u")
    screen.command("k\r")
    screen.until("Revoke?")
    screen.send("y")
    screen.until("There is nothing here")
    assert site.json("rules", "list") == []


def test_keys_meant_for_a_dialog_that_did_not_open_answer_nothing(site):
    screen = room(site, settings={"permissions": {"ask": ["Bash(git push *)"]}})
    ask(site, "Bash", {"command": "git push"})
    screen.until("The ask rule")
    screen.command("aay")
    screen.until("beats any allow rule")
    screen.until("too soon")
    assert len(site.call("pending")) == 1


def test_questions_are_answered_from_the_panel(site):
    options = [{"label": "SQLite", "description": "one file"}, {"label": "Postgres"}]
    plans = [{"label": f"P{n}", "description": "and so on " * 20 + f"end {n}."} for n in range(8)]
    questions = [
        {"question": "Which database?", "options": options},
        {"question": "Which extras?", "multiSelect": True, "options": options},
        {"question": "Which plan?", "options": plans},
    ]
    screen = room(site, cols=80, rows=24)
    file = ask(site, "AskUserQuestion", {"questions": questions})
    screen.until("1 needs you")
    screen.command("a")
    screen.until("• SQLite  one file")
    screen.until("just now")
    screen.send("y\r")
    screen.until("Pick an answer")
    screen.send("2\r12Redis\r")
    screen.until("more lines  PgUp PgDn")
    screen.send("\x1b[A")
    screen.until("● 8 P7")
    screen.until("end 7.")
    screen.send("\r")
    assert answer(screen, file)["input"]["answers"] == {
        "Which database?": "Postgres",
        "Which extras?": "SQLite, Postgres, Redis",
        "Which plan?": "P7",
    }


def test_editing_in_the_users_editor(site):
    screen = room(site, env={"EDITOR": "sed -i.old s/production/staging/"})
    file = ask(site, "Bash", {"command": "deploy production"})
    screen.until("$ deploy production")
    screen.command("aE")
    screen.until("deploy staging")
    screen.until("1 Bot")
    assert not file.exists()
    screen.send("\x13")
    assert answer(screen, file)["input"] == {"command": "deploy staging"}

    screen = site.open(env={"EDITOR": "echo Editing; read line; echo $line >"})
    screen.until("detach")
    screen.command("m\t\x0f")
    screen.until("Editing")
    site.run("down")
    screen.send("precious\n")
    assert screen.exit_status() == 0 and screen.restored
    assert "The room has stopped" in screen.text()
    assert Path(re.findall(r"It is in (\S+)", screen.text())[0]).read_text() == "precious\n"


def test_a_changed_file_is_shown_and_reloaded_by_key(site):
    screen = room(site)
    with (site.project / "agents.yaml").open("a") as file:
        file.write("  Shell: {command: cat}\nkeys: {zoom: Z}\n")
    screen.command("l")
    screen.until("Shell is new, and runs a program")
    screen.until("+  Shell: {command: cat}")
    screen.send("y")
    screen.until("2 Shell")
    screen.until("Z zoom")


def test_the_inbox_key_leaves_a_message_for_a_request(site):
    screen = room(site, "Bot", "Ann")
    (site.outbox("Ann") / "m").write_text("TO: operator\n\nJust so you know.")
    screen.command("a")
    screen.until("dismiss")
    ask(site, "Bash", {"command": "make deploy"})
    screen.until("2 of 2")
    assert "approve" not in screen.text()
    screen.command("a")
    screen.until("$ make deploy")
