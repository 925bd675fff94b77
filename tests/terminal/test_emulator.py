import pytest

from control_room.terminal.emulator import Emulator
from control_room.terminal.render import Renderer
from control_room.terminal.styles import Styler


@pytest.mark.parametrize("faint", ["2", "1;2", "2;3;38;5;2", "4;2;31"])
def test_a_placeholder_is_told_from_a_draft_by_being_faint(faint):
    emulator = Emulator(40, 3, 0)
    emulator.feed(f"> \x1b[{faint}mtry this\x1b[0m\r\n> \x1b[38;5;2mtyped".encode())
    assert [emulator.line(y, faint=False) for y in (0, 1)] == [">", "> typed"]
    assert emulator.line(0) == "> try this"


def test_the_rooms_own_words_cannot_act_as_sequences():
    emulator = Emulator(40, 3, 0)
    emulator.feed(b"kept\x1b]0;unfinished")
    emulator.print("a\x1b[2Jb")
    assert emulator.text().split("\n")[:2] == ["kept", "a\ufffd[2Jb"]


@pytest.mark.parametrize(
    ("change", "undo"), [("10;#010203", "110"), ("11;#010203", "111"), ("4;1;#010203", "104")]
)
def test_a_redefined_colour_repaints_what_was_printed_before(change, undo):
    emulator = Emulator(10, 1, 0)
    emulator.feed(b"plain \x1b[31mred")
    renderer = Renderer(emulator, Styler())
    usual = renderer.changes()
    assert not renderer.changes()
    emulator.feed(f"\x1b]{change}\x07".encode())
    assert "2;1;2;3" in str(renderer.changes())
    emulator.feed(f"\x1b]{undo}\x07".encode())
    assert renderer.changes() == usual
