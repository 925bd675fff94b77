"""Reads the room's layout from the text of an outer terminal. No I/O."""

from rich.cells import cell_len

_TOP_LEFT, _TOP_RIGHT, _BOTTOM_LEFT, _BOTTOM_RIGHT, _SIDE = "╭┏", "╮┓", "╰┗", "╯┛", "│┃"


class Garbled(Exception):
    """The text is not a status bar, closed boxes that fill the space, and a footer."""


def grid_of(text, columns, rows):
    """Return the screen as rows of cells. The second cell of a wide character is empty."""
    grid = [[] for _ in range(rows)]
    for cells, line in zip(grid, text.split("\n"), strict=False):
        for character in line:
            width = cell_len(character)
            if width == 0 and cells:
                cells[-1] += character
            else:
                cells.extend([character, ""] if width == 2 else [character])
    return [cells + [" "] * (columns - len(cells)) for cells in grid]


def boxes(text, columns, rows):
    """Return the lines inside each box, by its top border. Raise `Garbled` for a broken screen."""
    grid = grid_of(text, columns, rows)
    if not "".join(grid[0]).startswith(" shop "):
        raise Garbled("the first row is not the status bar")
    if "help" not in "".join(grid[-1]):
        raise Garbled("the last row is not the footer")
    found, covered = {}, set()
    for top in range(1, rows - 1):
        for left in range(columns):
            if (left, top) in covered:
                continue
            right, bottom = _far_corner(grid, left, top)
            covered |= {(x, y) for x in range(left, right + 1) for y in range(top, bottom + 1)}
            inside = ["".join(row[left + 1 : right]).rstrip() for row in grid[top + 1 : bottom]]
            found["".join(grid[top][left:right])] = inside
    return found


def _far_corner(grid, left, top):
    """Follow a box's border from its top left corner, and return its bottom right one."""
    ends = [x for x, cell in enumerate(grid[top]) if x > left and cell and cell in _TOP_RIGHT]
    if grid[top][left] not in set(_TOP_LEFT) or not ends:
        raise Garbled(f"no box starts at column {left} of row {top}")
    right = ends[0]
    for y in range(top + 1, len(grid) - 1):
        first, last = grid[y][left], grid[y][right]
        if first in set(_BOTTOM_LEFT) and last in set(_BOTTOM_RIGHT):
            return right, y
        if not {first, last} <= set(_SIDE):
            break
    raise Garbled(f"the box at column {left} of row {top} is not closed")


def pane(text, columns, rows, name):
    """Return the text that an agent's pane shows, or None if it is not in view."""
    for border, lines in boxes(text, columns, rows).items():
        if f" {name} " in border:
            return "\n".join(lines).rstrip()
    return None
