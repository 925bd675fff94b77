"""Reads the rows that changed out of an emulator.

Nothing that a program printed is passed on: a row is rebuilt from cells, which hold characters and
styles only. A row's cells come as 64-bit words in one call. For the usual row, shifts and masks on
the whole of it, as one integer, give its text and its style ids without a Python loop over cells.
"""

from __future__ import annotations

import codecs
import json
import re
import time
from functools import cache
from typing import Any, NamedTuple

from msgspec import Struct

from control_room.terminal import ghostty
from control_room.terminal.emulator import SYNCHRONIZED_OUTPUT, Emulator
from control_room.terminal.ghostty import check, ffi, lib
from control_room.terminal.rows import Row
from control_room.terminal.styles import RGB, Color, Styler

HOLD_LIMIT = 0.5
"""How long a program may keep a synchronised update open."""

_SAME = re.compile(r"(.)\1*", re.DOTALL)
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_REORDERING = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_SAFE_LINK = re.compile(r"[!-~]{1,2083}")
_ATTRIBUTES = {
    "bold": "1", "faint": "2", "italic": "3", "blink": "5", "invisible": "8", "strikethrough": "9",
    "overline": "53",
}  # fmt: skip
_SHAPES = {
    lib.GHOSTTY_RENDER_STATE_CURSOR_VISUAL_STYLE_BLOCK: 2,
    lib.GHOSTTY_RENDER_STATE_CURSOR_VISUAL_STYLE_UNDERLINE: 4,
    lib.GHOSTTY_RENDER_STATE_CURSOR_VISUAL_STYLE_BAR: 6,
}
_MOST_STYLES = 4096
_GRAPHEME, _PALETTE_ONLY = 1, 2
_WIDE = 1


class Cursor(Struct, frozen=True):
    x: int
    y: int
    shape: int = 0
    """As DECSCUSR counts them; 0 is the user's own."""


class _Bits(NamedTuple):
    content_tag: int
    content: int
    style_id: int
    wide: int
    hyperlink: int


@cache
def _bits() -> _Bits:
    fields = json.loads(ffi.string(lib.ghostty_type_json()))["types"]["GhosttyCell"]["bits"]
    return _Bits(*(fields[name]["lsb"] for name in _Bits._fields))


@cache
def _masks(columns: int) -> tuple[int, int, int]:
    """Return a whole row's masks for characters, style ids, and what makes a cell unusual."""
    bits, each = _bits(), sum(1 << 64 * x for x in range(columns))
    unusual = 3 << bits.content_tag | 3 << bits.wide | 1 << bits.hyperlink
    return each * 0x1FFFFF, each * (0xFFFF << 32), each * unusual


class Renderer:
    """Reads an emulator's changed rows.

    An emulator has one at most, since reading a change consumes it.
    """

    def __init__(self, emulator: Emulator, styler: Styler) -> None:
        self.cursor: Cursor | None = None
        self._emulator = emulator
        self._given = self._styler = styler
        self._palette: dict[int, RGB] = {}
        self._colors: tuple[RGB | None, RGB | None, dict[int, RGB]] = None, None, {}
        self._styles: dict[object, str] = {}
        self._state = ghostty.handle("render_state")
        self._rows = ffi.new("GhosttyRenderStateRowIterator*")
        self._cells = ffi.new("GhosttyRenderStateRowCells*")
        self._kept = (
            ghostty.handle("render_state_row_iterator"),
            ghostty.handle("render_state_row_cells"),
        )
        self._rows[0], self._cells[0] = self._kept
        self._y, self._number = ffi.new("uint16_t*"), ffi.new("int*")
        self._raw = ffi.new("GhosttyCellsView*")
        self._style = ghostty.sized("GhosttyStyle")
        self._style_bytes = ffi.buffer(self._style)
        self._selection = ghostty.sized("GhosttyRenderStateRowSelection")
        self._cursor = ghostty.sized("GhosttyRenderStateCursor")
        self._frame_colors = ghostty.sized("GhosttyRenderStateColors")
        self._frame_color_bytes = ffi.buffer(self._frame_colors)
        self._followed_color_bytes = b""
        self._held_since: float | None = None
        self._hold(emulator.mode(SYNCHRONIZED_OUTPUT))
        self._capture()
        emulator.listen("RENDER_HOLD", "RenderHold", self._hold)

    def close(self) -> None:
        if not self._emulator.closed:
            self._emulator.listen("RENDER_HOLD", "RenderHold", None)
        for handle in (*self._kept, self._state):
            ffi.release(handle)

    @property
    def held(self) -> bool:
        """Whether the program is between the two halves of a synchronised update."""
        if self._held_since is None or not self._emulator.mode(SYNCHRONIZED_OUTPUT):
            return False
        if time.monotonic() - self._held_since < HOLD_LIMIT:
            return True
        self._emulator.clear_mode(SYNCHRONIZED_OUTPUT)
        return False

    def changes(self, *, everything: bool = False) -> dict[int, Row]:
        """Return the rows that differ from last time.

        While `held`, they are those of the last frame.
        """
        if not self.held:
            self._capture()
        get, state, iterator = lib.ghostty_render_state_get, self._state, self._rows[0]
        if self._follow_colors() or everything:
            self._number[0] = lib.GHOSTTY_RENDER_STATE_DIRTY_FULL
            lib.ghostty_render_state_set(state, lib.GHOSTTY_RENDER_STATE_OPTION_DIRTY, self._number)
        get(state, lib.GHOSTTY_RENDER_STATE_DATA_ROW_ITERATOR, self._rows)
        rows = {}
        while lib.ghostty_render_state_row_iterator_next_dirty(iterator, self._y):
            rows[self._y[0]] = self._row(iterator)
        lib.ghostty_render_state_clean(state)
        cursor = self._cursor
        get(state, lib.GHOSTTY_RENDER_STATE_DATA_CURSOR, cursor)
        self.cursor = None
        if cursor.visible and cursor.viewport_has_value:
            shape = _SHAPES.get(cursor.visual_style, 0)
            if shape and cursor.blinking:
                shape -= 1
            self.cursor = Cursor(cursor.viewport_x, cursor.viewport_y, shape)
        return rows

    def _hold(self, held: bool) -> None:
        self._held_since = time.monotonic() if held else None
        if held:  # The screen is whole now, and may not be again at the end of any read.
            self._capture()

    def _capture(self) -> None:
        check(lib.ghostty_render_state_update(self._state, self._emulator.handle))

    def _follow_colors(self) -> bool:
        """Adopt the colours that the program redefined, and return whether they changed.

        They must hold in its own pane only.
        """
        lib.ghostty_render_state_get(
            self._state, lib.GHOSTTY_RENDER_STATE_DATA_COLORS, self._frame_colors
        )
        if self._frame_color_bytes == self._followed_color_bytes:
            return False
        # During a hold the emulator is ahead of the frame, so it must be asked again afterwards.
        self._followed_color_bytes = b"" if self.held else self._frame_color_bytes[:]
        before, self._colors = self._colors, self._emulator.redefined_colors()
        if self._colors == before:
            return False
        foreground, background, self._palette = self._colors
        self._styler = Styler(
            self._given.depth,
            foreground or self._given.foreground,
            background or self._given.background,
        )
        self._styles.clear()
        return True

    def _row(self, iterator: Any) -> Row:
        get, bits = lib.ghostty_render_state_row_get, _bits()
        get(iterator, lib.GHOSTTY_RENDER_STATE_ROW_DATA_CELLS_RAW, self._raw)
        get(iterator, lib.GHOSTTY_RENDER_STATE_ROW_DATA_CELLS, self._cells)
        columns = self._raw.len
        words = ffi.buffer(self._raw.ptr, columns * 8)[:]
        if not get(iterator, lib.GHOSTTY_RENDER_STATE_ROW_DATA_SELECTION, self._selection):
            return self._cell_by_cell(
                words, range(self._selection.start_x, self._selection.end_x + 1)
            )
        whole = int.from_bytes(words, "little")
        characters, styles, unusual = _masks(columns)
        if whole & unusual:
            return self._cell_by_cell(words, range(0))
        ids = whole << 32 - bits.style_id & styles
        paired = (whole >> bits.content & characters | ids).to_bytes(len(words), "little")
        both = codecs.utf_32_le_decode(paired, "surrogatepass", True)[0]
        text = _harmless(both[::2])
        if not ids:
            return [(0, columns, self._sgr(0, 0), text, "", False)]
        return [
            (
                x := run.start(),
                run.end() - x,
                self._sgr(x, ord(run[1])),
                text[x : run.end()],
                "",
                False,
            )
            for run in _SAME.finditer(both[1::2])
        ]

    def _cell_by_cell(self, words: bytes, selected: range) -> Row:
        tag_at, content_at, style_at, wide_at, link_at = _bits()
        row: Row = []
        before, sgr, covered = None, "", False
        for x, word in enumerate(memoryview(words).cast("Q")):
            if covered:
                covered = False
                continue
            tag, content = word >> tag_at & 3, word >> content_at & 0xFFFFFF
            style, fill, text = word >> style_at & 0xFFFF, None, " "
            if tag < _PALETTE_ONLY:
                text = self._cluster(x) if tag == _GRAPHEME else _harmless(chr(content & 0x1FFFFF))
            else:
                fill = content & 255 if tag == _PALETTE_ONLY else _unpack(content)
            look = (style, fill, x in selected)
            if look != before:
                before, sgr = look, self._sgr(x, *look)
            link = self._link(x) if word >> link_at & 1 else ""
            covered = word >> wide_at & 3 == _WIDE
            if covered or tag == _GRAPHEME:
                row.append((x, 2 if covered else 1, sgr, text, link, True))
            elif row and (last := row[-1])[2] is sgr and last[4] == link and not last[5]:
                row[-1] = (last[0], last[1] + 1, sgr, last[3] + text, link, False)
            else:
                row.append((x, 1, sgr, text, link, False))
        return row

    def _cell(self, x: int, data: int, out: Any) -> None:
        lib.ghostty_render_state_row_cells_select(self._cells[0], x)
        lib.ghostty_render_state_row_cells_get(self._cells[0], data, out)

    def _cluster(self, x: int) -> str:
        self._cell(x, lib.GHOSTTY_RENDER_STATE_ROW_CELLS_DATA_GRAPHEMES_LEN, self._number)
        points = ffi.new("uint32_t[]", self._number[0])
        self._cell(x, lib.GHOSTTY_RENDER_STATE_ROW_CELLS_DATA_GRAPHEMES_BUF, points)
        first, *rest = map(chr, points[0 : min(len(points), 32)])
        return _harmless(first) + _CONTROLS.sub("", _REORDERING.sub("", "".join(rest)))

    def _link(self, x: int) -> str:
        ref = self._emulator.ref(x, self._y[0], lib.GHOSTTY_POINT_TAG_VIEWPORT)
        if ref is None:
            return ""
        uri = ghostty.read_buffer(
            lambda buffer, *rest: lib.ghostty_grid_ref_hyperlink_uri(
                ref, ffi.cast("uint8_t*", buffer), *rest
            )
        )
        quoted = "".join(chr(byte) if 32 < byte < 127 else f"%{byte:02X}" for byte in uri)
        return quoted if _SAFE_LINK.fullmatch(quoted) else ""

    def _sgr(self, x: int, style_id: int, fill: Color = None, selected: bool = False) -> str:
        # An id means something only within one page of the emulator, so it cannot be the key.
        if style_id:
            self._cell(x, lib.GHOSTTY_RENDER_STATE_ROW_CELLS_DATA_STYLE, self._style)
        key = self._style_bytes[:] if style_id else b"", fill, selected
        if (sgr := self._styles.get(key)) is None:
            if len(self._styles) >= _MOST_STYLES:
                self._styles.clear()
            style = self._style if style_id else ghostty.sized("GhosttyStyle")
            sgr = self._styles[key] = self._describe(style, fill, selected)
        return sgr

    def _describe(self, style: Any, fill: Color, selected: bool) -> str:
        attributes = [code for name, code in _ATTRIBUTES.items() if getattr(style, name)]
        if style.underline:
            attributes += ["4"] if style.underline == 1 else ["4", f"4:{style.underline}"]
        if style.inverse != selected:
            attributes.append("7")
        background = _color(style.bg_color) if fill is None else fill
        colors = (_color(style.fg_color), background, _color(style.underline_color))
        own = (self._palette.get(c, c) if isinstance(c, int) else c for c in colors)
        return self._styler.sgr(attributes, *own)


def _harmless(text: str) -> str:
    text = text.replace("\0", " ")
    return text if text.isprintable() else _REORDERING.sub("\ufffd", _CONTROLS.sub("\ufffd", text))


def _unpack(rgb: int) -> Color:
    return rgb & 255, rgb >> 8 & 255, rgb >> 16


def _color(color: Any) -> Color:
    if color.tag == lib.GHOSTTY_STYLE_COLOR_PALETTE:
        return int(color.value.palette)
    if color.tag == lib.GHOSTTY_STYLE_COLOR_RGB:
        return color.value.rgb.r, color.value.rgb.g, color.value.rgb.b
    return None
