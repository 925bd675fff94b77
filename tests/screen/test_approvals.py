"""Cards, and that nothing on them is answered by accident."""

import json
import shlex

from tests.support.site import bot


def ask(site, tool, input, name="Bot", answer="answer"):
    """Have a bot ask in the background, and return the file that gets the answer."""
    (site.project / f"{answer}.json").write_text(json.dumps(input))
    line = f"control-room ask {shlex.quote(tool)} - < {answer}.json > {answer}.tmp"
    line += f"; mv {answer}.tmp {answer}"
    site.run("send", name, f"!do {line}")
    return site.project / answer


def answer(screen, file):
    screen.until(file.exists)
    return json.loads(file.read_text())


def room(site, *names, **terminal):
    site.up({name: bot("--osc") for name in names or ["Bot"]})
    screen = site.open(**terminal)
    screen.until("detach")
    return screen


def test_a_card_hides_nothing_and_takes_no_focus(site):
    screen = room(site, "Other", "Bot")
    file = ask(site, "Bash", {"command": "ls \x1b[2K\u202egpj.sh [bold]x[/]", "timeout": 5})
    for text in ("⟨U+001B⟩[2K⟨U+202E⟩gpj.sh [bold]x[/]", "timeout: 5", "1 approval", "needs you"):
        screen.until(text)
    screen.send("y\r")
    screen.until(lambda: site.heard("Other") == ["y"])
    assert len(site.json("pending")) == 1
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


def test_a_held_key_answers_one_request_only(site):
    screen = room(site, "One", "Two")
    first = ask(site, "Bash", {"command": "echo first"}, "One", "a")
    screen.until("$ echo first")
    ask(site, "Bash", {"command": "rm -rf everything"}, "Two", "b")
    screen.until("2 approvals")
    screen.command("ay")
    screen.until(lambda: screen.send("y") or ("too soon" in screen.text() and first.exists()))
    screen.until("$ rm -rf everything")
    assert [request["agent"] for request in site.json("pending")] == ["Two"]


def test_a_paste_or_stray_typing_answers_nothing(site):
    screen = room(site)
    ask(site, "Bash", {"command": "rm x"})
    screen.until("$ rm x")
    screen.command("a\x1b[200~y\x1b[201~\x1b[27u")
    screen.command("atry")
    screen.until("too soon")
    assert len(site.json("pending")) == 1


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
    screen.until("1 approval")
    screen.command("a")
    screen.until("$ make")
    screen.until("just now")
    screen.send("y")
    assert answer(screen, file)["behavior"] == "allow"
    screen.send("\x1b")
    screen.until("1 Bot")
