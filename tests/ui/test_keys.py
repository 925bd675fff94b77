"""What a program in a pane receives."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.clis import need
from tests.support.outer import PREFIX
from tests.support.panes import probes

# What a classic terminal sends, what a kitty one sends, and what a program gets in each case.
KEYS = [
    ("\x1b[27;2;13~", "\x1b[13;2u", "\r", "\x1b[13;2u"),
    ("\x1b[Z", "\x1b[9;2u", "\x1b[Z", "\x1b[9;2u"),
    ("\x1bb", "\x1b[98;3u", "\x1bb", "\x1b[98;3u"),
    ("\x1b\r", "\x1b[13;3u", "\x1b\r", "\x1b[13;3u"),
    *(
        (chr(ord(c) & 31), f"\x1b[{ord(c)};5u", chr(ord(c) & 31), f"\x1b[{ord(c)};5u")
        for c in "bcpqsz]"
    ),
    ("\x1b[1;5D", "\x1b[1;5D", "\x1b[1;5D", "\x1b[1;5D"),
    ("\x1bOP", "\x1b[P", "\x1bOP", "\x1b[P"),
    ("\x1b[24;2~", "\x1b[24;2~", "\x1b[24;2~", "\x1b[24;2~"),
    *((text,) * 4 for text in ("\t", "\r", "\x7f", "Привет, 世界 🙂")),
]


def test_every_key_is_encoded_for_the_modes_the_program_set(site):
    screen, probe = probes(site, "P")
    for column, modes in ((2, ""), (3, "\x1b[>1u")):
        probe.set(modes)
        for row in KEYS:
            assert [probe.gets(sent).decode() for sent in row[:2]] == [row[column]] * 2
    screen.send("\x1b")
    assert probe.read(b"u") == b"\x1b[27u"
    probe.set("\x1b[<u\x1b[?1h")
    assert probe.gets("\x1b[A\x1b[27u") == b"\x1bOA\x1b"
    probe.set("\x1b[>4;2m")
    assert probe.gets("\x1b[13;2u") == b"\x1b[27;2;13~"


def test_the_prefix_twice_sends_it_and_any_key_can_be_rebound(site):
    keys = {"prefix": "ctrl+g", "detach": "Q"}
    screen, probe = probes(site, "P", settings={"keys": keys})
    assert probe.gets(PREFIX + "\x07\x07\x07d") == b"\x1c\x07"
    screen.until("Ctrl+G then:")
    screen.send("\x07Q")
    assert screen.exit_status() == 0


def test_keys_in_one_burst_follow_the_focus(site):
    screen, one, two = probes(site, "One", "Two")
    screen.send(f"a{PREFIX}2b{PREFIX}1c.{PREFIX}2.")
    assert (one.read(b"."), two.read(b".")) == (b"ac.", b"b.")
    assert one.gets(f"{PREFIX}:go to one\r\r\rx\r") == b"x\r"  # Enter was held.

    with ThreadPoolExecutor() as pool:
        pool.submit(site.call, "release", agent="One")
        screen.until(lambda: screen.send("y") or "1 Two" in screen.text())
    assert two.gets(f"\r{PREFIX}1") == b""


def test_a_paste_of_a_megabyte_arrives_whole(site):
    _, probe = probes(site, "P")
    probe.set("\x1b[?2004h")
    text = "".join(random.Random(1).choices("abc é\n", k=1 << 20))
    assert probe.gets(f"\x1b[200~{text}\x1b[201~").decode() == f"\x1b[200~{text}\x1b[201~"
    probe.set("\x1b[?2004l")
    assert probe.gets(f"\x1b[200~a\nb{PREFIX}d\x1b[201~") == b"a\rb d"


def test_a_paste_that_is_not_read_stalls_nothing(site):
    site.write({"Deaf": {"command": "stty raw; echo ready; exec sleep 600"}})
    screen = site.open()
    screen.until("ready")
    screen.send(f"\x1b[200~{'x' * (1 << 20)}\x1b[201~")
    screen.command("d")
    assert screen.exit_status() == 0


def test_mouse_and_focus_go_to_programs_that_ask(site):
    screen, one, two = probes(site, "One", "Two")
    for probe in (one, two):
        probe.set(f"{probe.name}'s corner\x1b[?1003h\x1b[?1006h\x1b[?1004h")
    x, y = screen.find("One's corner")
    screen.until(lambda: screen.term.mode(1003))
    screen.mouse(35, x + 1, y)
    screen.drag((x + 2, y + 3), (x + 4, y + 3))
    screen.mouse(64, x, y)
    assert one.gets("\x1b[O\x1b[I") == (
        b"\x1b[<35;2;1M\x1b[<0;3;4M\x1b[<32;5;4M\x1b[<0;5;4m\x1b[<64;1;1M\x1b[O\x1b[I"
    )
    x, y = screen.find("Two's corner")
    screen.send(f"\x1b[<0;{x + 1};{y + 1}M\x1b[<0;{x + 1};{y + 1}m" * 2)  # These only bring focus.
    assert two.gets("") == b"\x1b[I"
    assert one.read(b"O") == b"\x1b[O"


@pytest.mark.parametrize(
    ("program", "keys", "seen", "leave"),
    [
        (["vim", "-u", "NONE", "-N", "notes"], "Goüber\x1b[27u:set nu\r", "201 über", ":q!\r"),
        (["less", "notes"], "/line 150\r\x1b[B", "line 190", "q"),
        (["htop"], "\x1bOP", "Press any key", "qq"),
    ],
    ids=["vim", "less", "htop"],
)
def test_full_screen_programs(site, program, keys, seen, leave):
    (site.project / "notes").write_text("".join(f"line {n}\n" for n in range(200)))
    site.write({"P": {"command": [need(program[0]), *program[1:]]}})
    screen = site.open()
    screen.until("Load average" if program == ["htop"] else "line 1")
    screen.send(keys)
    screen.until(seen)
    screen.send(leave)
    screen.until("P exited with status 0")
