"""Shows the list of keys, grouped by job."""

from __future__ import annotations

from itertools import zip_longest

from control_room.config import keys
from control_room.config.keys import BINDINGS, Keymap
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.reader import Reader, laid_out
from control_room.ui.lines import Line, Span, paragraphs, spread, wrap

Sections = dict[str, list[tuple[str, str]]]
"""Holds the keys and the description of each row, by heading."""

_COLUMN = 46
_LIKE_KEYS = {
    "Go to the pane with that number": ("1 … 9 0", [f"pane_{n}" for n in range(1, 11)]),
    "Go to the pane on that side": (
        "← → ↑ ↓",
        [f"pane_{side}" for side in ("left", "right", "up", "down")],
    ),
    "Do one of the item's actions": ("1 … 4", [f"approvals.action_{n}" for n in range(1, 5)]),
}
"""The keys that share a row, unless the user has changed one of them."""
_MOUSE = (
    "Click a pane, a count, a tab or a key in the footer. Drag a border to resize. "
    "To change keys, add `keys:` to agents.yaml, as in `keys: {prefix: ctrl+g}`."
)


class KeyList(Reader):
    """Lists every key. Those of the focused panel, if there is one, come first."""

    WIDTH = 200

    def __init__(self, ui: ScreenContext, panel: str | None) -> None:
        super().__init__(ui, "Keys", laid_out(lambda width: key_table(ui.keys, width, panel)))


def sections(keymap: Keymap, panel: str | None = None) -> Sections:
    """Return every key under its heading. `panel` is the context of the focused panel's keys."""
    shared = {
        id: (label, text)
        for text, (label, ids) in _LIKE_KEYS.items()
        if all(keymap.keys(id) == BINDINGS[id].keys for id in ids)
        for id in ids
    }
    first = (panel, "panel") if panel else ()
    found: Sections = {}
    for binding in sorted(BINDINGS.values(), key=lambda binding: binding.context not in first):
        if binding.context == "always":
            continue
        title = binding.heading
        if binding.context == "prefix":
            title = f"{title}: {keymap.label('prefix')} then"
        label = " ".join(map(keys.label, keymap.keys(binding.id))) or "no key"
        row = shared.get(binding.id, (label, binding.description))
        if row not in found.setdefault(title, []):
            found[title].append(row)
    return found


def key_table(keymap: Keymap, width: int, panel: str | None = None) -> list[Line]:
    """Return the sections in as many columns as fit, with the first ones at the top."""
    columns: list[list[Line]] = [[] for _ in range(max(1, width // _COLUMN))]
    each = width // len(columns)
    for title, rows in sections(keymap, panel).items():
        min(columns, key=len).extend(_draw_section(title, rows, each - 1))
    table = [
        [span for cell in cells for span in spread(cell, [], each)]
        for cells in zip_longest(*columns, fillvalue=[Span("")])
    ]
    twice = f"Press {keymap.label('prefix')} twice to send it to the pane."
    return table + paragraphs(f"{twice} {_MOUSE}", width, "muted")


def _draw_section(title: str, rows: list[tuple[str, str]], width: int) -> list[Line]:
    indent = min(width // 3, max(len(label) for label, _ in rows) + 3)
    lines = [[Span(title, "bold")]]
    for label, text in rows:
        key = Span(f" {label}  ".ljust(indent), "key")
        lines += wrap([Span(text)], width, [key], [Span(" " * indent)])
    return [*lines, []]
