"""Reading a terminal's cells one by one, by another way than the product's own."""

from pyghostty._ffi import ffi, lib


def cell(term, x, y):
    """Text, style and link."""
    ref, style = term.ref(x, y), term.style(x, y)
    points, count = ffi.new("uint32_t[64]"), ffi.new("size_t*")
    lib.ghostty_grid_ref_graphemes(ref, points, 64, count)
    text = "".join(map(chr, points[0 : min(count[0], 64)])) or " "
    uri = ffi.new("uint8_t[4096]")
    lib.ghostty_grid_ref_hyperlink_uri(ref, uri, 4096, count)
    return text, style | {"bg": _erased_with(ref) or style["bg"]}, bytes(uri[0 : count[0]])


def cells(term, left, top, cols, rows):
    return {(x, y): cell(term, left + x, top + y) for y in range(rows) for x in range(cols)}


def _erased_with(ref):
    """The colour of a cell that was erased, which is kept in the cell and not in a style."""
    word, tag = ffi.new("GhosttyCell*"), ffi.new("int*")
    lib.ghostty_grid_ref_cell(ref, word)
    lib.ghostty_cell_get(word[0], lib.GHOSTTY_CELL_DATA_CONTENT_TAG, tag)
    value = ffi.new("uint8_t[4]")
    if tag[0] == lib.GHOSTTY_CELL_CONTENT_BG_COLOR_PALETTE:
        lib.ghostty_cell_get(word[0], lib.GHOSTTY_CELL_DATA_COLOR_PALETTE, value)
        return "palette", value[0]
    if tag[0] == lib.GHOSTTY_CELL_CONTENT_BG_COLOR_RGB:
        lib.ghostty_cell_get(word[0], lib.GHOSTTY_CELL_DATA_COLOR_RGB, value)
        return "rgb", tuple(value[0:3])
    return None
