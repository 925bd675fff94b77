import pytest

from control_room.terminal.emulator import Emulator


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
