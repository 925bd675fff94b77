"""Encodes keys, pastes and mouse events for a program, according to the modes that it set."""

from __future__ import annotations

from functools import cache
from typing import Any

from control_room.terminal import ghostty
from control_room.terminal.emulator import ALTERNATE_SCROLL, BRACKETED_PASTE, FOCUS_EVENTS, Emulator
from control_room.terminal.ghostty import ffi, lib
from control_room.terminal.input import ALT, CTRL, SHIFT, SUPER, Key, Mouse

_ALL_KEYS_AS_CODES = 8
_KEY_NAMES = {
    "up": "ARROW_UP", "down": "ARROW_DOWN", "left": "ARROW_LEFT", "right": "ARROW_RIGHT",
    "pageup": "PAGE_UP", "pagedown": "PAGE_DOWN", "begin": "NUMPAD_BEGIN", " ": "SPACE",
    "`": "BACKQUOTE", "\\": "BACKSLASH", "[": "BRACKET_LEFT", "]": "BRACKET_RIGHT", ",": "COMMA",
    "=": "EQUAL", "-": "MINUS", ".": "PERIOD", "'": "QUOTE", ";": "SEMICOLON", "/": "SLASH",
    **{str(n): f"DIGIT_{n}" for n in range(10)},
}  # fmt: skip
_MODIFIERS = {SHIFT: 1, CTRL: 2, ALT: 4, SUPER: 8}
_CLASSIC = {"enter": "\r", "tab": "\t", "escape": "\x1b", "backspace": "\x7f"}
_CONTROL_DIGITS = dict(zip(" 2345678/?-", "\0\0\x1b\x1c\x1d\x1e\x1f\x7f\x1f\x7f\x1f", strict=True))
_BUTTONS = "UNKNOWN LEFT MIDDLE RIGHT FOUR FIVE SIX SEVEN EIGHT NINE TEN ELEVEN"
_ACTIONS = {"press": "PRESS", "release": "RELEASE", "move": "MOTION"}


def key(emulator: Emulator, event: Key) -> bytes:
    flags = emulator.get("KITTY_KEYBOARD_FLAGS", "uint8_t")
    if event.typed and not flags & _ALL_KEYS_AS_CODES:
        return event.text.encode()
    encoder = _shared("key_encoder")
    lib.ghostty_key_encoder_setopt_from_terminal(encoder, emulator.handle)
    option_is_alt = ffi.new("int*", lib.GHOSTTY_OPTION_AS_ALT_TRUE)
    lib.ghostty_key_encoder_setopt(
        encoder, lib.GHOSTTY_KEY_ENCODER_OPT_MACOS_OPTION_AS_ALT, option_is_alt
    )
    # Ghostty extends some keys unasked, which a shell would show as litter. Alt+A tells whether
    # the program turned modifyOtherKeys on.
    extended = flags or _encode(encoder, Key("a", ALT, "a")).startswith(b"\x1b[")
    return (b"" if extended else _classic(event)) or _encode(encoder, event)


def paste(emulator: Emulator, data: bytes) -> bytes:
    """Return the bytes of a paste. Control characters are replaced, so none can end it early."""
    text, bracketed = ffi.new("char[]", data), emulator.mode(BRACKETED_PASTE)
    return ghostty.read_buffer(
        lambda *out: lib.ghostty_paste_encode(text, len(data), bracketed, *out), len(data) + 16
    )


def focus(emulator: Emulator, gained: bool) -> bytes:
    return (b"\x1b[I" if gained else b"\x1b[O") if emulator.mode(FOCUS_EVENTS) else b""


def mouse(emulator: Emulator, event: Mouse) -> bytes:
    """Return the bytes of a mouse event, whose position counts from the pane's own corner."""
    encoder, out = _shared("mouse_encoder"), _shared("mouse_event")
    (columns, rows), (width, height) = emulator.size, emulator.appearance.cell_pixels
    size = ghostty.sized("GhosttyMouseEncoderSize")
    size.screen_width, size.screen_height = columns * width, rows * height
    size.cell_width, size.cell_height = width, height
    held = ffi.new("bool*", event.button != 0 and event.action != "release")
    lib.ghostty_mouse_encoder_setopt_from_terminal(encoder, emulator.handle)
    lib.ghostty_mouse_encoder_setopt(encoder, lib.GHOSTTY_MOUSE_ENCODER_OPT_SIZE, size)
    lib.ghostty_mouse_encoder_setopt(
        encoder, lib.GHOSTTY_MOUSE_ENCODER_OPT_ANY_BUTTON_PRESSED, held
    )
    action = getattr(lib, f"GHOSTTY_MOUSE_ACTION_{_ACTIONS[event.action]}")
    lib.ghostty_mouse_event_set_action(out, action)
    lib.ghostty_mouse_event_clear_button(out)
    if event.button:
        button = getattr(lib, f"GHOSTTY_MOUSE_BUTTON_{_BUTTONS.split()[event.button]}")
        lib.ghostty_mouse_event_set_button(out, button)
    lib.ghostty_mouse_event_set_mods(out, _mods(event.modifiers))
    x, y = max(0, min(event.x, columns - 1)), max(0, min(event.y, rows - 1))
    lib.ghostty_mouse_event_set_position(out, ((x + 0.5) * width, (y + 0.5) * height))
    return ghostty.read_buffer(lambda *to: lib.ghostty_mouse_encoder_encode(encoder, out, *to))


def wheel_as_keys(emulator: Emulator, rows: int) -> bytes:
    """Return arrow keys for a wheel turn, since a full-screen program has no scrollback."""
    if not emulator.mode(ALTERNATE_SCROLL):
        return b""
    return key(emulator, Key("down" if rows > 0 else "up")) * abs(rows)


def _classic(event: Key) -> bytes:
    """Return what xterm sends for a key that has a character, and nothing for any other."""
    if event.classic:
        return event.classic
    char = _CLASSIC.get(event.name, event.text)
    if not char or event.modifiers & SUPER or (char == "\t" and event.modifiers & SHIFT):
        return b""
    if event.modifiers & CTRL:
        if "@" <= char <= "~":
            char = chr(ord(char) & 31)
        else:
            char = "\b" if char == "\x7f" else _CONTROL_DIGITS.get(char, char)
    prefix = b"\x1b" if event.modifiers & ALT else b""
    return prefix + char.encode()


def _encode(encoder: Any, event: Key) -> bytes:
    out, text = _shared("key_event"), event.text.encode()
    name = _KEY_NAMES.get(event.name, event.name.upper() if event.name.isascii() else "")
    lib.ghostty_key_event_set_action(out, lib.GHOSTTY_KEY_ACTION_PRESS)
    lib.ghostty_key_event_set_key(out, getattr(lib, f"GHOSTTY_KEY_{name}", 0))
    lib.ghostty_key_event_set_mods(out, _mods(event.modifiers))
    shifted = bool(text) and event.text != event.name
    lib.ghostty_key_event_set_consumed_mods(out, _mods(SHIFT) if shifted else 0)
    lib.ghostty_key_event_set_utf8(out, text, len(text))
    lib.ghostty_key_event_set_unshifted_codepoint(out, ord(event.name) if text else 0)
    return ghostty.read_buffer(lambda *to: lib.ghostty_key_encoder_encode(encoder, out, *to))


def _mods(modifiers: int) -> int:
    return sum(theirs for ours, theirs in _MODIFIERS.items() if modifiers & ours)


@cache
def _shared(name: str) -> Any:
    return ghostty.handle(name)
