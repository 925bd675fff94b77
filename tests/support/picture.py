"""Draw what an `Outer` terminal shows as a PNG."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from rich.cells import cell_len
from rich.color import Color

from tests.support.cells import cell

SIZE, WIDTH, HEIGHT, MARGIN = 15, 9, 19, 10
ANSI = (
    "1d1f21 e06c75 98c379 e5c07b 61afef c678dd 56b6c2 c5c8c6 "
    "6b7280 f07f88 b5e08e f0d197 82c4ff d99bee 74d0dc ffffff"
)
FONT_FOLDERS = ("/usr/share/fonts", "/usr/local/share/fonts", "/System/Library/Fonts")
MONO = ("DejaVuSansMono.ttf", "Menlo.ttc", "LiberationMono-Regular.ttf")
BOLD = ("DejaVuSansMono-Bold.ttf", "LiberationMono-Bold.ttf", *MONO)
SYMBOLS = ("DejaVuSans.ttf", "Apple Symbols.ttf", *MONO)

# The weight of the stroke that leaves the cell to the left, right, top and bottom.
STROKES = {
    "─": "1100", "│": "0011", "┌": "0101", "┐": "1001", "└": "0110", "┘": "1010", "├": "0111",
    "┤": "1011", "┬": "1101", "┴": "1110", "┼": "1111", "━": "2200", "┃": "0022", "┏": "0202",
    "┓": "2002", "┗": "0220", "┛": "2020", "┣": "0222", "┫": "2022", "⎿": "0110",
}  # fmt: skip
# Where the circle's centre lies from the middle of the cell, and the angle its arc starts at.
CORNERS = {"╭": (1, 1, 180), "╮": (-1, 1, 270), "╯": (-1, -1, 0), "╰": (1, -1, 90)}
BLOCKS = {
    "█": (0, 0, 1, 1), "▀": (0, 0, 1, 0.5), "▄": (0, 0.5, 1, 1), "▌": (0, 0, 0.5, 1),
    "▐": (0.5, 0, 1, 1), "▎": (0, 0, 0.25, 1), "▁": (0, 0.875, 1, 1), "▔": (0, 0, 1, 0.125),
}  # fmt: skip


def save_png(outer, path) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    render(outer.term, outer.colors).save(path, optimize=True)


def render(term, colors) -> Image.Image:
    """`colors` are those of the terminal's text and background."""
    cols, rows = term.size
    size = (cols * WIDTH + 2 * MARGIN, rows * HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, colors[1])
    draw = ImageDraw.Draw(image)
    cells = [(x, y, *_cell(term, x, y, *colors)) for y in range(rows) for x in range(cols)]
    # Backgrounds go first, since a wide character reaches into the next cell.
    for x, y, _, _, background, _ in cells:
        left, top = MARGIN + x * WIDTH, MARGIN + y * HEIGHT
        draw.rectangle((left, top, left + WIDTH - 1, top + HEIGHT - 1), background)
    for x, y, text, color, _, style in cells:
        _glyph(draw, MARGIN + x * WIDTH, MARGIN + y * HEIGHT, text, color, style)
    return image


def _cell(term, x, y, ink, paper):
    text, style, _ = cell(term, x, y)
    color, background = _rgb(style["fg"], ink), _rgb(style["bg"], paper)
    if sum(paper) > 600 and style["fg"] and style["fg"][0] == "palette":
        color = tuple(part * 6 // 10 for part in color)  # A light terminal has darker colours.
    if style["inverse"]:
        color, background = background, color
    if style["faint"]:
        color = tuple((3 * a + 2 * b) // 5 for a, b in zip(color, background, strict=True))
    return "" if style["invisible"] else text.replace("⏸", "‖"), color, background, style


def _rgb(color, default):
    if color is None:
        return default
    kind, value = color
    if kind == "rgb":
        return value
    if value < 16:
        return tuple(bytes.fromhex(ANSI.split()[value]))
    return tuple(Color.from_ansi(value).get_truecolor())


def _glyph(draw, left, top, text, color, style):
    right, bottom = left + WIDTH - 1, top + HEIGHT - 1
    x, y = left + WIDTH // 2, top + HEIGHT // 2
    if text in STROKES:
        ends = ((left, y), (right, y), (x, top), (x, bottom))
        for weight, (end_x, end_y) in zip(map(int, STROKES[text]), ends, strict=True):
            if weight:
                box = (min(x, end_x), min(y, end_y), max(x, end_x), max(y, end_y))
                draw.rectangle((*box[:2], box[2] + weight - 1, box[3] + weight - 1), color)
    elif text in CORNERS:
        across, down, angle = CORNERS[text]
        radius = WIDTH // 2
        cx, cy = x + across * radius, y + down * radius
        draw.arc((cx - radius, cy - radius, cx + radius, cy + radius), angle, angle + 90, color)
        draw.line((x, cy, x, bottom if down > 0 else top), color)
    elif text in BLOCKS:
        a, b, c, d = BLOCKS[text]
        draw.rectangle(
            (left + a * WIDTH, top + b * HEIGHT, left + c * WIDTH - 1, top + d * HEIGHT - 1), color
        )
    elif text.strip():
        font = _font(BOLD if style["bold"] else MONO)
        if not _has(font, text[0]):
            font = _font(SYMBOLS)
        middle = left + WIDTH * max(1, cell_len(text)) / 2
        draw.text((middle, top + SIZE - 1), text, color, font, anchor="ms")
    if style["underline"]:
        draw.line((left, bottom - 1, right, bottom - 1), color)
    if style["strikethrough"]:
        draw.line((left, y, right, y), color)


@cache
def _has(font, char):
    return bytes(font.getmask(char)) != bytes(font.getmask("\U0010ffff"))


@cache
def _font(names):
    for name in names:
        for folder in FONT_FOLDERS:
            for path in Path(folder).rglob(name):
                return ImageFont.truetype(path, SIZE)
    raise RuntimeError(
        "No monospace font was found. Install DejaVu Sans Mono: apt-get install fonts-dejavu-core"
    )
