"""Turns what the user's terminal sends into keys, pastes, mouse events and answers. No I/O.

It reads the classic encodings, xterm's modifyOtherKeys and kitty's protocol alike. What may be the
start of a longer sequence is kept, and `patience` says how long to wait before calling `give_up`.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from control_room.terminal.styles import RGB

SHIFT, ALT, CTRL, SUPER = 1, 2, 4, 8
ESCAPE_WAIT = 0.01
_SEQUENCE_WAIT = 0.5
_PASTE_WAIT = 10.0
"""The rest of a paste must not count as keys, so it gets long to arrive."""
_LONGEST_SEQUENCE = 1024
MAX_PASTE = 16 << 20


class Key(NamedTuple):
    name: str
    """A word such as `enter`, or the character that the key gives without Shift."""
    modifiers: int = 0
    text: str = ""
    """The character on the key, with Shift applied."""
    classic: bytes = b""
    """Its bytes, if they came in an encoding that every program reads alike."""

    @property
    def typed(self) -> str | None:
        return self.text if self.text and not self.modifiers & ~SHIFT else None

    @property
    def spelling(self) -> str:
        """The key's name as a `keys:` section would write it."""
        name, modifiers = self.name, self.modifiers
        if self.text and not (modifiers & CTRL and name.isalpha()):
            name, modifiers = self.text, modifiers & ~SHIFT
        held = [word for bit, word in _MODIFIER_NAMES.items() if modifiers & bit]
        return "+".join([*held, "space" if name == " " else name])


class Paste(NamedTuple):
    data: bytes


class HugePaste(NamedTuple):
    """Stands for a paste over MAX_PASTE.

    None of it is kept, since half a text may mean something else.
    """


class Mouse(NamedTuple):
    action: Literal["press", "release", "move"]
    button: int
    """1 to 3 are left, middle and right; 4 to 7 the wheel up, down, left and right; 0 is none."""
    x: int
    y: int
    modifiers: int = 0


class Focus(NamedTuple):
    gained: bool


class Answer(NamedTuple):
    """Holds the terminal's answer to a query about itself."""

    topic: Literal["color", "cell", "clusters", "scheme", "done"]
    number: int = 0
    """For a colour: its palette index, -1 for the text's and -2 for the background's."""
    value: tuple[int, ...] = ()


Input = Key | Paste | HugePaste | Mouse | Focus | Answer

_MODIFIER_NAMES = {ALT: "alt", CTRL: "ctrl", SHIFT: "shift", SUPER: "super"}
_PASTE_END = b"\x1b[201~"
_CSI = re.compile(rb"\x1b\[([<=>?]?)([\d:;]*)([ -/]*)([@-~])")
_OSC = re.compile(rb"\x1b\](\d+;[^\x07\x1b]*)(?:\x07|\x1b\\)")
_SS3 = re.compile(rb"\x1bO(\d?)([A-Za-z])")
_CONSOLE_KEY = re.compile(rb"\x1b\[\[([A-E])")
_CHARACTER = re.compile(
    rb"[\x00-\x7f]|[\xc2-\xdf][\x80-\xbf]"
    rb"|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}"
)
_UNFINISHED = re.compile(
    rb"\x1b(?:\[\[|\[[0-?]*[ -/]*|O\d?|\](?:\d[^\x07\x1b]*\x1b?)?)?"
    rb"|\x1b?(?:[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})"
)
_COLOR = re.compile(
    rb"(?:1([01])|4;(\d{1,3}));rgba?:([\da-f]{1,4})/([\da-f]{1,4})/([\da-f]{1,4})", re.I
)
_LETTERS = {
    b"A": "up", b"B": "down", b"C": "right", b"D": "left", b"E": "begin", b"H": "home", b"F": "end",
    b"P": "f1", b"Q": "f2", b"R": "f3", b"S": "f4",
}  # fmt: skip
_TILDES = {
    1: "home", 2: "insert", 3: "delete", 4: "end", 5: "pageup", 6: "pagedown", 7: "home", 8: "end",
    **{code: f"f{n}" for n, code in enumerate((11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24), 1)},
    **{code: f"f{n}" for n, code in enumerate((25, 26, 28, 29, 31, 32, 33, 34), 13)},
}  # fmt: skip
_KEYPAD = [*"0123456789./*-+", "enter", "=", ",", "left", "right", "up", "down", "pageup"]
_CODES = {
    8: "backspace", 9: "tab", 13: "enter", 27: "escape", 127: "backspace",
    **{57376 + n: f"f{13 + n}" for n in range(13)},
    **dict(enumerate([*_KEYPAD, "pagedown", "home", "end", "insert", "delete", "begin"], 57399)),
}  # fmt: skip
_PRIVATE_USE = range(57344, 63744)


class Decoder:
    """Decodes a stream of terminal input, keeping an unfinished sequence for the next read."""

    def __init__(self) -> None:
        self._unread = b""
        self._paste: bytearray | None = None
        self._pasted = 0

    @property
    def patience(self) -> float | None:
        """The seconds to wait for the rest of a sequence, or None if none is unfinished."""
        if self._paste is not None:
            return _PASTE_WAIT
        if not self._unread:
            return None
        is_a_key = self._unread in (b"\x1b", b"\x1b[", b"\x1b]", b"\x1bO")
        return ESCAPE_WAIT if is_a_key else _SEQUENCE_WAIT

    def feed(self, data: bytes) -> list[Input]:
        data, self._unread = self._unread + data, b""
        found: list[Input] = []
        at = 0
        while at < len(data):
            if self._paste is not None:
                at = self._continue_paste(self._paste, data, at, found)
            elif len(data) - at < _LONGEST_SEQUENCE and _UNFINISHED.fullmatch(data, at):
                self._unread = data[at:]
                break
            else:
                event, at = self._next(data, at)
                if event is not None:
                    found.append(event)
        return found

    def give_up(self) -> list[Input]:
        """Return what the unfinished input means, once nothing more has come.

        Half a sequence is dropped, so that it is never taken for typing.
        """
        unread, was_a_key = self._unread, self.patience == ESCAPE_WAIT
        self._unread = b""
        if self._paste is not None:
            return [self._end_paste(self._paste)]
        event = self._next(unread, 0)[0] if was_a_key else None
        return [] if event is None else [event]

    def _continue_paste(self, paste: bytearray, data: bytes, at: int, found: list[Input]) -> int:
        """Add input to a paste, and return where to read on.

        What may be the start of the end mark stays unread until the rest arrives.
        """
        end = data.find(_PASTE_END, at)
        ended = end >= 0
        if not ended:
            last = data.rfind(b"\x1b", at)
            end = last if last >= 0 and _PASTE_END.startswith(data[last:]) else len(data)
            self._unread = data[end:]
        self._pasted += end - at
        if self._pasted <= MAX_PASTE:
            paste += data[at:end]
        if not ended:
            return len(data)
        found.append(self._end_paste(paste))
        return end + len(_PASTE_END)

    def _end_paste(self, paste: bytearray) -> Input:
        size, self._paste, self._pasted = self._pasted, None, 0
        return Paste(bytes(paste)) if size <= MAX_PASTE else HugePaste()

    def _next(self, data: bytes, at: int) -> tuple[Input | None, int]:
        if data[at] != 0x1B:
            return _character(data, at)
        if match := _CONSOLE_KEY.match(data, at):
            return Key(f"f{match[1][0] - 64}"), match.end()
        if match := _CSI.match(data, at):
            if match[0] == b"\x1b[200~":
                self._paste = bytearray()
            return _csi(*match.groups()) if len(match[0]) < 100 else None, match.end()
        if match := _SS3.match(data, at):
            name = "enter" if match[2] == b"M" else _LETTERS.get(match[2])
            return Key(name, max(0, int(match[1] or 1) - 1)) if name else None, match.end()
        if match := _OSC.match(data, at):
            return _color(match[1]), match.end()
        if data[at + 1 : at + 2] in (b"", b"\x1b"):
            return Key("escape", classic=b"\x1b"), at + 1
        key, end = _character(data, at + 1)
        return key and key._replace(modifiers=key.modifiers | ALT, classic=data[at:end]), end


def _character(data: bytes, at: int) -> tuple[Key | None, int]:
    match = _CHARACTER.match(data, at)
    if match and (key := _character_key(match[0])):
        return key, match.end()
    return None, at + 1


@lru_cache(maxsize=256)
def _character_key(classic: bytes) -> Key | None:
    if not (char := classic.decode(errors="ignore")):
        return None
    if ord(char) in (9, 13, 127):
        return Key(_CODES[ord(char)], classic=classic)
    if char < " ":
        char = chr(ord(char) + 64).lower() if ord(char) else " "
        return Key(char, CTRL, char, classic)
    return _printable(char, 0)._replace(classic=classic)


def _printable(char: str, modifiers: int) -> Key:
    lower = char.lower()
    if lower != char and len(lower) == 1:
        return Key(lower, modifiers | SHIFT, char)
    upper = char.upper()
    return Key(char, modifiers, upper if modifiers & SHIFT and len(upper) == 1 else char)


def _csi(private: bytes, parameters: bytes, between: bytes, final: bytes) -> Input | None:
    fields = [[int(n or 0) for n in field.split(b":")] for field in parameters.split(b";")]
    a, b, c, *_ = [field[0] for field in fields] + [0, 0]
    match private + between + final:
        case b"<M" | b"<m":
            return _mouse(a, b - 1, c - 1, released=final == b"m")
        case b"I" | b"O":
            return Focus(final == b"I")
        case b"?c":
            return Answer("done")
        case b"?n" if a == 997:
            return Answer("scheme")
        case b"?$y" if a == 2027:
            return Answer("clusters", b)
        case b"t" if a == 6 and b and c:
            return Answer("cell", value=(min(c, 255), min(b, 255)))
    if private or between or (len(fields) > 1 and fields[1][1:2] == [3]):  # 3 is a key's release.
        return None
    modifiers = max(0, b - 1) & 15
    if final == b"u":
        return _coded(modifiers, *fields[0][:3])
    if final == b"~" and a == 27:
        return _coded(modifiers, c)
    if final == b"Z":
        return Key("tab", modifiers | SHIFT)
    name = None
    if final == b"~":
        name = _TILDES.get(a)
    elif a <= 1:
        name = _LETTERS.get(final)
    return Key(name, modifiers) if name else None


def _coded(modifiers: int, code: int, shifted: int = 0, latin: int = 0) -> Key | None:
    if name := _CODES.get(code):
        return Key(name, modifiers, name if len(name) == 1 else "")
    if latin and code > 127 and modifiers & CTRL:  # Ctrl+C is Ctrl+C in any alphabet.
        code, shifted = latin, 0
    if not all(_is_character(n) for n in (code, shifted or code)):
        return None
    key = _printable(chr(code), modifiers)
    return key._replace(text=chr(shifted)) if shifted and modifiers & SHIFT else key


def _is_character(code: int) -> bool:
    return 32 <= code < 0x110000 and code not in _PRIVATE_USE and not 0xD800 <= code < 0xE000


def _mouse(code: int, x: int, y: int, *, released: bool) -> Mouse:
    low = code & 3
    if code & 128:
        button = low + 8
    elif code & 64:
        button = low + 4
    else:
        button = (low + 1) % 4
    modifiers = code >> 2 & 7
    if released:
        return Mouse("release", button, x, y, modifiers)
    return Mouse("move" if code & 32 else "press", button, x, y, modifiers)


def _color(report: bytes) -> Answer | None:
    if not (match := _COLOR.match(report)):
        return None
    red, green, blue = (int(h, 16) * 255 // (16 ** len(h) - 1) for h in match.groups()[2:])
    color: RGB = (red, green, blue)
    number = -1 - int(match[1]) if match[1] else int(match[2])
    return Answer("color", number, color) if number < 256 else None
