"""The same stream goes into a pane and straight into an emulator. The cells must be equal."""

import json
import random
import re
import signal
from pathlib import Path

import psutil
import pyghostty
import pytest

from tests.support.cells import cell, cells
from tests.support.panes import probes

CAPTURES = sorted((Path(__file__).parents[1] / "captures").glob("*.cast"))
COLS, ROWS = 120, 40
LEFT, TOP = 1, 2
WORDS = ["plain ", "日本語", "é", "e\u0301", "👨‍👩‍👧", "➡️", "🇯🇵", "🙂", "─┼", "\t", "\b", "x" * 130]


@pytest.fixture
def pane(site):
    screen, probe = probes(site, "P", cols=COLS + 2, rows=ROWS + 4)
    screen.command("s")
    screen.gone("Inbox")
    return screen, probe


def reference():
    term = pyghostty.Terminal(COLS, ROWS)
    term.feed(b"\x1b[?2027h")
    return term


def assert_same(screen, term):
    """Wait for it: equal text is quick to see, and only then is every cell compared."""
    wanted, wrong = cells(term, 0, 0, COLS, ROWS), {}
    lines = [line.strip() for line in term.text().split("\n")]

    def same():
        shown = screen.text()
        if not all(line in shown for line in lines):
            return False
        found = cells(screen.term, LEFT, TOP, COLS, ROWS)
        wrong.clear()
        wrong.update({at: (found[at], wanted[at]) for at in wanted if found[at] != wanted[at]})
        return not wrong

    try:
        screen.until(same, 15)
    except TimeoutError as error:
        absent = [line for line in lines if line not in screen.text()]
        raise AssertionError(f"{absent[:3]} {list(wrong.items())[:3]}") from error
    sides = {cell(screen.term, x, TOP + y)[0] for y in range(ROWS) for x in (0, COLS + 1)}
    assert sides == {"┃"}


def play(probe, term, data, rng):
    """In pieces cut anywhere, with the screen given time to paint some of the halfway states."""
    cuts = sorted(rng.sample(range(len(data)), min(len(data), 12)))
    for start, end in zip([0, *cuts], [*cuts, None], strict=True):
        probe.print(data[start:end])
        probe.screen.pump(0.005)
    term.feed(data)


def cover_and_uncover(screen):
    screen.command(":")
    screen.until("Actions")
    screen.send("zoo")
    screen.until("› zoo")
    screen.send("\x1b[27u")
    screen.gone("› zoo")


def generated(rng):
    def color():
        exact = ";".join(str(rng.randrange(256)) for _ in range(3))
        return rng.choice([f"2;{exact}", f"5;{rng.randrange(256)}"])

    makers = [
        *[lambda: rng.choice(WORDS)] * 10,
        lambda: "\r\n" * rng.randrange(4),
        lambda: f"\x1b[{rng.randrange(ROWS + 5)};{rng.randrange(COLS + 5)}H",
        lambda: f"\x1b[{rng.randrange(1, ROWS)};{COLS - rng.randrange(3)}H",
        lambda: f"\x1b[{rng.choice([0, 0, 0, 1, 2, 3, 4, '4:3', 21, 5, 7, 8, 9, 53, 31, 94, 42])}m",
        lambda: f"\x1b[{rng.choice([38, 48, 58])};{color()}m",
        lambda: f"\x1b[{rng.randrange(3)}{rng.choice('KK@PXLMST')}",
        lambda: f"\x1b[{rng.randrange(10)};{rng.randrange(20, ROWS)}r",
        lambda: f"\x1b]8;;https://example.org/{rng.randrange(9)}\x1b\\link\x1b]8;;\x1b\\",
        lambda: rng.choice(["\x1bM", "\x1b7", "\x1b8", "\x1b[r", "\x1b(0lqk\x1b(B"]),
        lambda: rng.choice(["\x1b[?2026h", "\x1b[?2026l", *[""] * 8, "\x1b[?1049h", "\x1b[?1049l"]),
    ]
    return "".join(rng.choice(makers)() for _ in range(700)).encode()


def test_recordings_of_the_real_clis(pane):
    for capture in CAPTURES:
        replay(*pane, capture)


def replay(screen, probe, capture):
    probe.print("\x18\x1bc")
    events = [json.loads(line) for line in capture.read_text().splitlines()[1:]]
    output = [data.encode() for _, kind, data in events if kind == "o"]
    term, rng, half = reference(), random.Random(capture.stem), len(output) // 2 + 1
    for start in range(0, len(output), half):
        play(probe, term, b"".join(output[start : start + half]), rng)
        assert_same(screen, term)
        cover_and_uncover(screen)
        assert_same(screen, term)


def test_generated_streams(pane):
    screen, probe = pane
    term, rng = reference(), random.Random(1)
    for _ in range(8):
        play(probe, term, generated(rng), rng)
        assert_same(screen, term)
    screen.command("?")
    screen.until("━ Keys ━")
    play(probe, term, generated(rng), rng)
    screen.until("━ Keys ━")
    screen.send("q")
    assert_same(screen, term)


def test_nothing_reaches_the_terminal_raw(pane):
    screen, probe = pane
    start = len(screen.raw)
    probe.set(
        "\x1b]0;a title\x07\x1bPtmux;passed\x1b\\\x1b_Gi=1;graphics\x1b\\\x1b]1337;File=x\x07"
        "\x1b]52;c;?\x07\x1b]11;#102030\x07\x1b]4;1;#405060\x07\x1b[8;5;5t\u009b2J\u202e"
        "\x1b]8;;http://a\x9c\u009bb\x07link\x1b]8;;\x07\x1b[31m the end"
    )
    x, y = screen.find("the end")
    for leak in ("a title", "passed", "graphics", "1337", "]52", "]11;#", "5t", "\u009b", "\u202e"):
        assert leak.encode() not in screen.raw[start:]
    style = screen.term.style(x, y)
    assert (style["fg"], style["bg"]) == (("rgb", (64, 80, 96)), ("rgb", (16, 32, 48)))
    assert screen.term.style(0, y)["bg"] is None


def test_the_cursor_and_its_shape(pane):
    screen, probe = pane
    probe.set("\x1b[5;9H\x1b[6 q")
    screen.until(lambda: screen.term.cursor == (LEFT + 8, TOP + 4) and screen.term.mode(25))
    screen.until(lambda: b"\x1b[6 q" in screen.raw)
    probe.set("\x1b[?25l")
    screen.until(lambda: not screen.term.mode(25))


def test_half_a_synchronised_frame_is_not_shown(pane):
    screen, probe = pane
    probe.print("\x1b[?2026hfirst frame\x1b[?2026l\x1b[?2026h\rhalf a frame")
    screen.until(lambda: b"first frame" in screen.raw)
    assert b"half a frame" not in screen.raw[: screen.raw.index(b"first frame")]
    screen.until("half a frame")  # The program never ends the update, so the hold runs out.


def test_queries_are_answered_with_the_terminals_own_colours(site):
    early = {"command": r"stty raw -echo; printf '\033]11;?\007'; cat > early.in"}
    site.write({"Early": early})
    screen = site.open(fg=(1, 2, 3), bg=(250, 240, 230))
    answer = site.project / "early.in"
    screen.until(lambda: answer.exists() and b"rgb:fafa/f0f0/e6e6" in answer.read_bytes())


def test_size_and_position_queries_tell_of_the_pane(pane):
    screen, probe = pane
    assert probe.set("\x1b[999;999H\x1b[6n\x1b[18t") == b"\x1b[40;120R\x1b[8;40;120t"
    screen.resize(COLS + 12, ROWS + 9)
    screen.until(lambda: probe.set("\x1b[18t") == b"\x1b[8;45;130t")


@pytest.mark.parametrize(
    ("env", "wanted"),
    [({"COLORTERM": ""}, ("palette", 196)), ({"NO_COLOR": "1"}, None)],
    ids=["256", "none"],
)
def test_colours_suit_the_client_not_the_room(site, env, wanted):
    first, probe = probes(site, "P")
    probe.set("\x1b[1;38;2;255;0;0mred")
    assert first.term.style(*first.find("red"))["fg"] == ("rgb", (255, 0, 0))
    second = site.open("attach", env=env)
    style = second.term.style(*second.find("red"))
    assert (style["fg"], style["bold"]) == (wanted, True)
    assert not re.search(rb"[34]8;2;", second.raw)


def test_a_terminal_that_stopped_reading_catches_up(site, pane):
    screen, probe = pane
    term, rng = reference(), random.Random(9)
    for _ in range(40):  # Nothing reads the terminal meanwhile.
        data = generated(rng)
        probe.print(data)
        term.feed(data)
    assert site.json("send", "operator", "still alive")["status"] == "delivered"
    psutil.Process(screen.child.pid).send_signal(signal.SIGWINCH)
    assert_same(screen, term)


def test_a_later_attach_brings_its_own_colours(site):
    _, probe = probes(site, "P")
    probe.screen = site.open("attach", bg=(250, 240, 230))
    probe.screen.until(lambda: b"rgb:fafa/f0f0/e6e6" in probe.set("\x1b]11;?\x07"))
