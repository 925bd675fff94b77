import pytest
from hypothesis import given
from hypothesis import strategies as st

from control_room.terminal.input import CTRL, Answer, Decoder, Focus, Key, Mouse, Paste

SPELLINGS = {
    b"a": "a", b"A": "A", b"?": "?", b" ": "space", b"\r": "enter", b"\x7f": "backspace",
    b"\x1c": "ctrl+\\", b"\x1b[92;5u": "ctrl+\\", b"\x1b[27;5;92~": "ctrl+\\",
    b"\x1b[92;133u": "ctrl+\\", b"\x00": "ctrl+space", b"\x1bb": "alt+b", b"\x1b[98;3u": "alt+b",
    b"\x1b[13;2u": "shift+enter", b"\x1b[27;2;13~": "shift+enter", b"\x1b[Z": "shift+tab",
    b"\x1b[27u": "escape", b"\x1bOA": "up", b"\x1b[1;5C": "ctrl+right", b"\x1b[24~": "f12",
    b"\x1b[[A": "f1", b"\x1b[57414u": "enter", b"\x1b[27;2;63~": "?", "ж".encode(): "ж",
    b"\x1b[1089::99;5u": "ctrl+c", b"\x1b[47:63;2u": "?", "🙂".encode(): "🙂",
}  # fmt: skip
OTHERS = {
    b"\x1b[200~y\r\x1b[A\x1b[201~": Paste(b"y\r\x1b[A"),
    b"\x1b[<16;3;4M": Mouse("press", 1, 2, 3, CTRL),
    b"\x1b[<35;1;1M": Mouse("move", 0, 0, 0),
    b"\x1b[<65;1;1M": Mouse("press", 5, 0, 0),
    b"\x1b[O": Focus(False),
    b"\x1b]11;rgb:ffff/8080/0000\x1b\\": Answer("color", -2, (255, 128, 0)),
    b"\x1b]4;3;rgb:f/0/0\x07": Answer("color", 3, (255, 0, 0)),
    b"\x1b[?62;22c": Answer("done"),
}


@pytest.mark.parametrize(("data", "spelling"), SPELLINGS.items())
def test_a_key_has_one_name_in_every_encoding(data, spelling):
    (key,) = Decoder().feed(data)
    assert key.spelling == spelling


@pytest.mark.parametrize(("data", "event"), OTHERS.items())
def test_what_is_no_key(data, event):
    assert Decoder().feed(data) == [event]


@pytest.mark.parametrize("data", [b"\x1b[?2026;2$y", b"\x1b[121;1:3u", b"\x1b[57441u", b"\xff"])
def test_unknown_reports_and_releases_type_nothing(data):
    assert Decoder().feed(data + b"k") == [Key("k", 0, "k", b"k")]


def test_a_lone_escape_waits_only_a_moment():
    decoder = Decoder()
    assert decoder.feed(b"\x1b") == []
    assert decoder.patience <= 0.01
    assert [key.name for key in decoder.give_up()] == ["escape"]


def test_half_a_sequence_is_never_typed():
    decoder = Decoder()
    assert decoder.feed(b"\x1b[<0;12") + decoder.give_up() == []


@given(st.lists(st.sampled_from([*SPELLINGS, *OTHERS])), st.integers(1, 9))
def test_where_the_stream_is_cut_makes_no_difference(pieces, step):
    data, decoder = b"".join(pieces), Decoder()
    found = [e for at in range(0, len(data), step) for e in decoder.feed(data[at : at + step])]
    assert found == [Decoder().feed(piece)[0] for piece in pieces]


@given(st.lists(st.binary(max_size=3) | st.sampled_from([b"\x1b", b"\x1b[", b"u", b";", b"99999"])))
def test_any_bytes_leave_it_working(pieces):
    decoder = Decoder()
    for piece in pieces:
        decoder.feed(piece)
    decoder.give_up()
    assert [key.spelling for key in decoder.feed(b"\x1c")] == ["ctrl+\\"]
