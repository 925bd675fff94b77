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
_MOST_SPELLED_OUT = 4
_LIKE_KEYS = {
    "Go to the pane with that number": [f"pane_{n}" for n in range(1, 11)],
    "Go to the pane on that side": [f"pane_{side}" for side in ("left", "right", "up", "down")],
    "Widen or narrow the side panels": ["side_wider", "side_narrower"],
    "Do one of the item's actions": [f"approvals.action_{n}" for n in range(1, 5)],
    "Go up or down": ["panel.up", "panel.down"],
    "Change the item or channel": ["panel.left", "panel.right"],
    "Go to the start or the end": ["panel.top", "panel.bottom"],
    "Go to the next or previous match": ["copy.next", "copy.previous"],
    "Go up or down a line": ["copy.up", "copy.down"],
    "Go up or down half a page": ["copy.half_up", "copy.half_down"],
    "Go to the oldest or newest line": ["copy.top", "copy.bottom"],
    "Go left or right": ["copy.left", "copy.right"],
    "Go to the next or previous word": ["copy.word", "copy.word_back"],
    "Go to the line's start or end": ["copy.line_start", "copy.line_end"],
}
"""The keys that share a row, unless the user has changed one of them."""
_NOTE = (
    "Press {prefix} twice to send it to the pane. You can click the footer's keys, and drag "
    "borders. To change a key, or to give an action one, add `keys:` to agents.yaml."
)


class KeyList(Reader):
    """Lists every key. Those of the focused panel, if there is one, come first."""

    WIDTH = 200

    def __init__(self, ui: ScreenContext, panel: str | None) -> None:
        super().__init__(ui, "Keys", laid_out(lambda width: key_table(ui.keys, width, panel)))


def sections(keymap: Keymap, panel: str | None = None) -> Sections:
    """Return every key under its heading. `panel` is the context of the focused panel's keys."""
    shared = {
        id: (_shared_label(ids), text)
        for text, ids in _LIKE_KEYS.items()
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


def _shared_label(ids: list[str]) -> str:
    """Return the default keys of some actions: each one's first key, and then each one's second."""
    ranks = zip(*(BINDINGS[id].keys for id in ids), strict=True)
    labels = [keys.label(key) for rank in ranks for key in rank]
    return " ".join(labels) if len(ids) <= _MOST_SPELLED_OUT else f"{labels[0]} … {labels[-1]}"


def key_table(keymap: Keymap, width: int, panel: str | None = None) -> list[Line]:
    """Return the sections in as many columns as fit, with the first ones at the top."""
    columns: list[list[Line]] = [[] for _ in range(max(1, width // _COLUMN))]
    each = width // len(columns)
    for title, rows in sections(keymap, panel).items():
        min(columns, key=len).extend(_draw_section(title, rows, each - 2))
    table = [
        [span for cell in cells for span in spread(cell, [], each)]
        for cells in zip_longest(*columns, fillvalue=[Span("")])
    ]
    return table + paragraphs(_NOTE.format(prefix=keymap.label("prefix")), width, "muted")


def _draw_section(title: str, rows: list[tuple[str, str]], width: int) -> list[Line]:
    indent = min(width // 3, max(len(label) for label, _ in rows) + 3)
    lines = [[Span(title, "bold")]]
    for label, text in rows:
        key = Span(f" {label}  ".ljust(indent), "key")
        lines += wrap([Span(text)], width, [key], [Span(" " * indent)])
    return [*lines, []]
