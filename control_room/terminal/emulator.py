"""Emulates a terminal: takes a program's output, and gives text, modes and query replies."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar, NamedTuple

from control_room import __version__
from control_room.terminal import ghostty
from control_room.terminal.ghostty import check, ffi, lib
from control_room.terminal.styles import RGB

FOCUS_EVENTS = 1004
ALTERNATE_SCROLL = 1007
BRACKETED_PASTE = 2004
SYNCHRONIZED_OUTPUT = 2026
GRAPHEME_CLUSTERS = 2027
SCHEME_REPORTS = 2031

_DATA = "GHOSTTY_TERMINAL_DATA_"
_OPTION = "GHOSTTY_TERMINAL_OPT_"
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_MODES_OFF = (1, 5, 6, 9, 45, 66, 67, 69, 1000, 1002, 1003, 1004, 1005, 1006, 1015, 1016, 1045)
_MODES_OFF_TOO = (BRACKETED_PASTE, SYNCHRONIZED_OUTPUT, SCHEME_REPORTS, 2048)
_MODES_ON = (7, 25, 1007, 1035, 1036, GRAPHEME_CLUSTERS)
_CANCEL = b"\x18"  # Abandons a sequence that the program left unfinished.
_PLAIN_KEYS = b"\x1b[<99u\x1b[=0u\x1b[>4;0m"
_DEFAULTS = b"".join(
    [
        *(b"\x1b[?%dl" % mode for mode in _MODES_OFF + _MODES_OFF_TOO),
        *(b"\x1b[?%dh" % mode for mode in _MODES_ON),
        b"\x1b[r\x1b[2l\x1b[4l\x1b[20l\x1b[0m\x1b[0 q\x1b(B\x0f\x1b[?5W",
        b"\x1b]8;;\x07\x1b]104\x07\x1b]110\x07\x1b]111\x07\x1b]112\x07",
        _PLAIN_KEYS,
    ]
)
_PALETTE = ffi.new("GhosttyColorRgb[256]")
_NAME = ffi.new("uint8_t[]", f"control-room {__version__}".encode())
# The line limit is the one that should bind. This one caps rows stuffed with links or accents.
_BYTES_PER_LINE = 8192
_SPARE_BYTES = 4 << 20
_FAINT = "\x1b[2m"
_LONGEST_TITLE = 256


class Appearance(NamedTuple):
    """Holds the colours and cell size of a pane, which a program is told when it asks."""

    foreground: RGB = (224, 224, 224)
    background: RGB = (18, 18, 18)
    palette: tuple[tuple[int, RGB], ...] = ()
    cell_pixels: tuple[int, int] = (8, 16)


def is_dark(color: RGB) -> bool:
    red, green, blue = color
    return 0.299 * red + 0.587 * green + 0.114 * blue < 128


@cache
def _slot(key: str, ctype: str) -> tuple[Any, int]:
    return ffi.new(ctype + "*"), getattr(lib, _DATA + key)


def _ignore(*_: object) -> None:
    """Do nothing. This is the default for every callback."""


class Emulator:
    """Holds one terminal's screen, history and modes, in Ghostty's emulator."""

    first_appearance: ClassVar[Appearance] = Appearance()
    """The appearance of a new emulator: that of the terminal that last showed the room."""

    def __init__(self, cols: int, rows: int, scrollback: int) -> None:
        self.on_reply: Callable[[bytes], None] = _ignore
        self.on_status: Callable[[dict[str, str]], None] = _ignore
        self.on_clipboard: Callable[[str], None] = _ignore
        self.on_bell: Callable[[], None] = _ignore
        self.on_fed: Callable[[bytes], None] = _ignore
        self.on_resized: Callable[[], None] = _ignore
        self.size = (cols, rows)
        self.appearance = self.first_appearance
        self._callbacks: dict[int, Any] = {}
        self._reports: list[dict[str, str]] = []
        self._mode = ffi.new("GhosttyTerminalModeConfig*")
        self._dependants: list[Any] = []
        self._handle = ghostty.handle("terminal", cols, rows)
        budget = scrollback * _BYTES_PER_LINE + _SPARE_BYTES if scrollback else 0
        # Ghostty drops history a page at a time, which could leave less than was asked for.
        self._set("SCROLLBACK_MAX_LINES", "size_t", scrollback + 1000 if scrollback else 0)
        self._set("SCROLLBACK_MAX_BYTES", "size_t", budget)
        self._set("MODE_DEFAULT", "GhosttyTerminalModeConfig", (GRAPHEME_CLUSTERS, True))
        self._set("KITTY_IMAGE_STORAGE_LIMIT", "uint64_t", 0)
        # No program can ask for this shape, so it stands for the user's own.
        self._set("DEFAULT_CURSOR_STYLE", "int", lib.GHOSTTY_TERMINAL_CURSOR_STYLE_BLOCK_HOLLOW)
        self._set("GLYPH_PROTOCOL", "bool", False)
        self._set("UNKNOWN_MAX_BYTES", "size_t", 8192)
        self._set("CLIPBOARD_WRITE_MAX_BYTES", "size_t", 4 << 20)
        self.listen("WRITE_PTY", "WritePty", self._reply)
        self.listen("UNKNOWN_SEQUENCE", "UnknownSequence", self._unknown)
        self.listen("XTVERSION", "Xtversion", lambda: (_NAME, len(_NAME) - 1))
        self.listen("SIZE", "Size", self._report_size)
        self.listen("COLOR_SCHEME", "ColorScheme", self._report_scheme)
        self.listen("CLIPBOARD_WRITE", "ClipboardWrite", self._copy)
        self.listen("BELL", "Bell", lambda: self.on_bell())
        self._apply_appearance()

    @property
    def handle(self) -> Any:
        if self._handle is None:
            raise ghostty.GhosttyError("the pane is closed")
        return self._handle

    @property
    def closed(self) -> bool:
        return self._handle is None

    def close(self) -> None:
        if self._handle is not None:
            for handle in (*self._dependants, self._handle):
                ffi.release(handle)
            self._dependants.clear()
            self._handle = None
            self._callbacks.clear()

    def adopt(self, handle: Any) -> Any:
        """Keep a handle that points into the terminal, to free it before the terminal."""
        self._dependants.append(handle)
        return handle

    def disown(self, handle: Any) -> None:
        """Free a handle that `adopt` kept."""
        if handle in self._dependants:
            self._dependants.remove(handle)
            ffi.release(handle)

    def feed(self, data: bytes) -> None:
        lib.ghostty_terminal_vt_write(self.handle, data, len(data))
        self.on_fed(data)
        # Reported only now, so that the listener may read the screen or write to it.
        while self._reports:
            self.on_status(self._reports.pop(0))

    def resize(self, cols: int, rows: int) -> None:
        self.size = (cols, rows)
        check(lib.ghostty_terminal_resize(self.handle, cols, rows, *self.appearance.cell_pixels))
        self.on_resized()

    def set_appearance(self, appearance: Appearance) -> None:
        before, self.appearance = self.appearance, appearance
        if appearance == before:
            return
        self._apply_appearance()
        if appearance.background != before.background and self.mode(SCHEME_REPORTS):
            self.on_reply(b"\x1b[?997;%dn" % (1 if is_dark(appearance.background) else 2))

    def redefined_colors(self) -> tuple[RGB | None, RGB | None, dict[int, RGB]]:
        """Return the text colour, background and palette entries that the program changed."""
        foreground, background = (
            self.get(f"COLOR_{part}GROUND", "GhosttyColorRgb") for part in ("FORE", "BACK")
        )
        foreground, background = (
            (foreground.r, foreground.g, foreground.b),
            (background.r, background.g, background.b),
        )
        lib.ghostty_terminal_get(self.handle, lib.GHOSTTY_TERMINAL_DATA_COLOR_PALETTE, _PALETTE)
        now, usual = ffi.buffer(_PALETTE)[:], self._palette
        entries = {
            n // 3: (now[n], now[n + 1], now[n + 2])
            for n in (range(0, len(now), 3) if now != usual else ())
            if now[n : n + 3] != usual[n : n + 3]
        }
        return (
            None if foreground == self.appearance.foreground else foreground,
            None if background == self.appearance.background else background,
            entries,
        )

    def mode(self, number: int) -> bool:
        """Return whether a DEC private mode is set."""
        self._mode.mode = number
        check(lib.ghostty_terminal_get(self.handle, lib.GHOSTTY_TERMINAL_DATA_MODE, self._mode))
        return bool(self._mode.value)

    def clear_mode(self, number: int) -> None:
        self._set("MODE", "GhosttyTerminalModeConfig", (number, False))

    def get(self, key: str, ctype: str) -> Any:
        """Return one of Ghostty's values. A struct is valid until the next call for that key."""
        out, number = _slot(key, ctype)
        check(lib.ghostty_terminal_get(self.handle, number, out))
        return out[0]

    def listen(self, option: str, signature: str, listener: Callable[..., Any] | None) -> None:
        """Install one of Ghostty's callbacks. The listener gets the event's own arguments."""
        key = getattr(lib, _OPTION + option)
        callback = ffi.NULL
        if listener is not None:
            callback = ffi.callback(
                f"GhosttyTerminal{signature}Fn", lambda _terminal, _user, *event: listener(*event)
            )
        check(lib.ghostty_terminal_set(self.handle, key, callback))
        self._callbacks[key] = callback

    @property
    def cursor(self) -> tuple[int, int]:
        return self.get("CURSOR_X", "uint16_t"), self.get("CURSOR_Y", "uint16_t")

    @property
    def title(self) -> str:
        title = ghostty.read_string(self.get("TITLE", "GhosttyString")).decode(errors="replace")
        return _CONTROLS.sub("", title[:_LONGEST_TITLE])

    @property
    def alternate_screen(self) -> bool:
        return bool(self.get("ACTIVE_SCREEN", "GhosttyTerminalScreen"))

    @property
    def tracks_mouse(self) -> bool:
        return bool(self.get("MOUSE_TRACKING", "bool"))

    def ref(self, x: int, y: int, origin: int = lib.GHOSTTY_POINT_TAG_ACTIVE) -> Any:
        """Return a reference to a cell, or None. It is valid until the terminal next changes."""
        ref = ghostty.sized("GhosttyGridRef")
        return None if ghostty.grid_ref(self.handle, ghostty.point(origin, x, y), ref) else ref

    def format(self, selection: Any, *, unwrap: bool, styled: bool = False) -> str:
        options = ghostty.sized("GhosttyTerminalSelectionFormatOptions")
        options.emit = (
            lib.GHOSTTY_FORMATTER_FORMAT_VT if styled else lib.GHOSTTY_FORMATTER_FORMAT_PLAIN
        )
        options.unwrap, options.trim, options.selection = unwrap, True, selection
        return ghostty.read_buffer(
            lambda *out: lib.ghostty_terminal_selection_format_buf(self.handle, options[0], *out),
            guess=16384,
        ).decode(errors="replace")

    def text(self, history: bool = False) -> str:
        if not history:
            return self._rows(0, self.size[1] - 1)
        everything = ghostty.sized("GhosttySelection")
        if lib.ghostty_terminal_select_all(self.handle, everything):
            return ""
        return self.format(everything, unwrap=True)

    def styled(self) -> str:
        """Return the palette and the screen, as escape sequences and text."""
        return self._rows(0, self.size[1] - 1, styled=True)

    def unwrapped(self, last: int) -> str:
        """Return the screen down to a row, with wrapped lines joined."""
        return self._rows(0, last, unwrap=True)

    def line(self, y: int, *, faint: bool = True) -> str:
        if not 0 <= y < self.size[1]:
            return ""
        # Going cell by cell is a hundred times slower, and few rows have anything faint.
        plain = faint or _FAINT not in self._rows(y, y, styled=True)
        return (self._rows(y, y) if plain else self._without_faint(y)).partition("\n")[0].rstrip()

    def restore_defaults(self) -> None:
        """Undo what a program set, and move below its last output, which stays on the screen."""
        self.feed(_CANCEL)
        last_output = ""
        if self.alternate_screen:
            last_output = self.text().strip("\n")
            self.feed(_PLAIN_KEYS + b"\x1b[?1049l")
        self.feed(_DEFAULTS)
        if used := self.text().rstrip():
            self.feed(b"\x1b[%dH\r\n" % (used.count("\n") + 1))
        if last_output.strip():
            self.print(last_output)

    def print(self, text: str, sgr: str = "0") -> None:
        """Show text, on lines of its own, with no power to act as a control sequence."""
        start = "\r\n" if self.cursor[0] else ""
        body = "".join(f"\x1b[{sgr}m{line}\x1b[0m\r\n" for line in _harmless_lines(text))
        self.feed(_CANCEL + (start + body).encode())

    def print_more(self, text: str) -> None:
        """Show text from the cursor on, with no power to act as a control sequence."""
        self.feed(_CANCEL + "\r\n".join(_harmless_lines(text)).encode())

    def _rows(self, first: int, last: int, *, unwrap: bool = False, styled: bool = False) -> str:
        selection = ghostty.sized("GhosttySelection")
        selection.start = self.ref(0, first)[0]
        selection.end = self.ref(self.size[0] - 1, last)[0]
        return self.format(selection, unwrap=unwrap, styled=styled)

    def _without_faint(self, y: int) -> str:
        ref, style = self.ref(0, y), ghostty.sized("GhosttyStyle")
        cell, wide = ffi.new("GhosttyCell*"), ffi.new("GhosttyCellWide*")
        points, count = ffi.new("uint32_t[64]"), ffi.new("size_t*")
        shown = []
        for ref.x in range(self.size[0]):
            lib.ghostty_grid_ref_style(ref, style)
            if style.faint:
                shown.append(" ")
            elif not lib.ghostty_grid_ref_graphemes(ref, points, len(points), count) and count[0]:
                shown.extend(map(chr, points[0 : count[0]]))
            else:
                lib.ghostty_grid_ref_cell(ref, cell)
                lib.ghostty_cell_get(cell[0], lib.GHOSTTY_CELL_DATA_WIDE, wide)
                shown.append("" if wide[0] == lib.GHOSTTY_CELL_WIDE_SPACER_TAIL else " ")
        return "".join(shown)

    def _set(self, option: str, ctype: str, value: object) -> None:
        key = getattr(lib, _OPTION + option)
        check(lib.ghostty_terminal_set(self.handle, key, ffi.new(ctype + "*", value)))

    def _apply_appearance(self) -> None:
        self._set("COLOR_FOREGROUND", "GhosttyColorRgb", self.appearance.foreground)
        self._set("COLOR_BACKGROUND", "GhosttyColorRgb", self.appearance.background)
        palette = ffi.new("GhosttyColorRgb[256]")
        lib.ghostty_color_palette_default(palette)
        for index, color in self.appearance.palette:
            palette[index] = color
        self._palette: bytes = ffi.buffer(palette)[:]
        check(
            lib.ghostty_terminal_set(self.handle, lib.GHOSTTY_TERMINAL_OPT_COLOR_PALETTE, palette)
        )

    def _reply(self, data: Any, length: int) -> None:
        self.on_reply(bytes(ffi.buffer(data, length)))

    def _unknown(self, sequence: Any) -> None:
        if sequence.tag != lib.GHOSTTY_TERMINAL_UNKNOWN_SEQUENCE_OSC:
            return
        content = ghostty.read_string(sequence.value.osc.content).decode(errors="replace")
        number, _, report = content.partition(";")
        if number != "7501":
            return
        if report == "?":
            self.on_reply(b"\x1b]7501;?\x1b\\")
        else:
            fields = (field.partition("=") for field in report.split(":"))
            self._reports.append({name: value for name, equals, value in fields if equals})

    def _report_size(self, out: Any) -> bool:
        out.columns, out.rows = self.size
        out.cell_width, out.cell_height = self.appearance.cell_pixels
        return True

    def _report_scheme(self, out: Any) -> bool:
        dark = is_dark(self.appearance.background)
        out[0] = lib.GHOSTTY_COLOR_SCHEME_DARK if dark else lib.GHOSTTY_COLOR_SCHEME_LIGHT
        return True

    def _copy(self, request: Any) -> None:
        answer = ghostty.sized("GhosttyClipboardWriteReply")
        answer.result = lib.GHOSTTY_CLIPBOARD_WRITE_RESULT_UNSUPPORTED
        for index in range(request.contents_len):
            content = request.contents[index]
            if ghostty.read_string(content.mime).startswith(b"text/plain"):
                self.on_clipboard(ghostty.read_string(content.data).decode(errors="replace"))
                answer.result = lib.GHOSTTY_CLIPBOARD_WRITE_RESULT_SUCCESS
                break
        request.reply(request, answer)


def _harmless_lines(text: str) -> list[str]:
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n").expandtabs()).split("\n")
