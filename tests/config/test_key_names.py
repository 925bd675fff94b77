import pytest
from hypothesis import given
from hypothesis import strategies as st

from control_room.config import keys
from control_room.terminal.input import Decoder


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Control+\\", ("ctrl+backslash",)),
        ("shift+Option+b", ("alt+B",)),
        ("ctrl++", ("ctrl+plus",)),
        ("a, ctrl+,", ("a", "ctrl+comma")),
        ("Esc ,PgUp, escape", ("escape", "pageup")),
        (",", ("comma",)),
        ("None", ()),
    ],
)
def test_a_key_can_be_written_in_several_ways(written, meant):
    assert keys.parse(written) == meant


@given(
    st.sets(st.sampled_from(["ctrl", "alt"])),
    st.sampled_from([*map(chr, range(33, 127)), *"äÄßж"]),
)
def test_a_key_that_is_bound_is_the_key_that_the_terminal_sends(held, char):
    modifiers = 1 + 4 * ("ctrl" in held) + 2 * ("alt" in held)
    code = ord(char.lower() if "ctrl" in held else char)
    (pressed,) = Decoder().feed(f"\x1b[{code};{modifiers}u".encode())
    keymap = keys.Keymap({"stop": "+".join([*sorted(held), char])})
    assert keymap.keys("stop") == (keys.canonical(pressed.spelling),)
