"""Reading a terminal's cells one by one, by another way than the product's own."""

from pyghostty._ffi import ffi, lib

_points, _count = ffi.new("uint32_t[64]"), ffi.new("size_t*")
_uri, _word, _tag = ffi.new("uint8_t[4096]"), ffi.new("GhosttyCell*"), ffi.new("int*")
_style = ffi.new("GhosttyStyle*", {"size": ffi.sizeof("GhosttyStyle")})
_styles = {}


def cell(term, x, y, ref=None):
    """Text, style and link."""
    ref = ref or term.ref(x, y)
    lib.ghostty_grid_ref_graphemes(ref, _points, 64, _count)
    text = "".join(map(chr, _points[0 : min(_count[0], 64)])) or " "
    lib.ghostty_grid_ref_style(ref, _style)
    key = ffi.buffer(_style)[:], _erased_with(ref)
    if key not in _styles:
        style = term.style(x, y)
        _styles[key] = style | {"bg": key[1] or style["bg"]}
    lib.ghostty_grid_ref_hyperlink_uri(ref, _uri, 4096, _count)
    return text, _styles[key], ffi.buffer(_uri, _count[0])[:]


def cells(term, left, top, cols, rows):
    found = {}
    for y in range(rows):
        ref = term.ref(0, top + y)
        for ref.x in range(left, left + cols):
            found[ref.x - left, y] = cell(term, ref.x, top + y, ref)
    return found


def _erased_with(ref):
    """The colour of a cell that was erased, which is kept in the cell and not in a style."""
    lib.ghostty_grid_ref_cell(ref, _word)
    lib.ghostty_cell_get(_word[0], lib.GHOSTTY_CELL_DATA_CONTENT_TAG, _tag)
    if _tag[0] == lib.GHOSTTY_CELL_CONTENT_BG_COLOR_PALETTE:
        lib.ghostty_cell_get(_word[0], lib.GHOSTTY_CELL_DATA_COLOR_PALETTE, _uri)
        return "palette", _uri[0]
    if _tag[0] == lib.GHOSTTY_CELL_CONTENT_BG_COLOR_RGB:
        lib.ghostty_cell_get(_word[0], lib.GHOSTTY_CELL_DATA_COLOR_RGB, _uri)
        return "rgb", tuple(_uri[0:3])
    return None
