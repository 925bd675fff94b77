"""Holds the escape sequences with which a room takes the user's terminal over and gives it back."""

_MODES = (1002, 1006, 1004, 2004, 2031)  # Mouse drags, in SGR form; focus; paste; theme changes.

ENTER = b"".join(
    [
        b"\x1b[22;0t\x1b[?1049h\x1b[?25l\x1b[?1l\x1b>",
        *(b"\x1b[?%dh" % mode for mode in _MODES),
        b"\x1b[?2027s\x1b[?2027h",  # One emoji is one cluster.
        b"\x1b[>4;2m\x1b[>5u",  # Unambiguous keys, in xterm's way and in kitty's.
    ]
)
LEAVE = b"".join(
    [
        b"\x18\x1b[?2026l\x1b]8;;\x1b\\\x1b[0m",  # The room may have stopped in mid-sequence.
        b"\x1b[<u\x1b[>4m\x1b[?2027r\x1b[?1003l",
        *(b"\x1b[?%dl" % mode for mode in _MODES),
        b"\x1b[0 q\x1b[?1049l\x1b[?25h\x1b[23;0t",
    ]
)
_COLORS = b"".join(
    [b"\x1b]10;?\x1b\\\x1b]11;?\x1b\\", *(b"\x1b]4;%d;?\x1b\\" % index for index in range(16))]
)
LAST_QUESTION = b"\x1b[c"
"""Every terminal answers this one, which tells that it has dealt with all that came before."""
QUESTIONS = _COLORS + b"\x1b[16t\x1b[?2027$p" + LAST_QUESTION
