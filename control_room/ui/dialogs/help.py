"""Shows the list of keys, and the list of warnings and notices."""

from __future__ import annotations

from itertools import zip_longest

from control_room.config import keys
from control_room.config.keys import BINDINGS, CONTEXTS, Keymap
from control_room.model.events import Notice
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.reader import Reader, laid_out
from control_room.ui.lines import Line, Span, clock, paragraphs, spread, wrap

_COLUMN = 60
_KEYS = 17
_MOUSE = (
    "Click a pane, a count, a tab or a key in the footer. Drag a border to resize. "
    "To change keys, add `keys:` to agents.yaml, as in `keys: {prefix: ctrl+g}`."
)


async def show_keys(ui: ScreenContext) -> None:
    await Reader(ui, "Keys", laid_out(lambda width: key_table(ui.keys, width))).open()


def key_table(keymap: Keymap, width: int) -> list[Line]:
    """Return every key and what it does, in two columns if they fit."""
    columns = 2 if width >= 2 * _COLUMN else 1
    sections = [_section(keymap, context, width // columns - 1) for context in CONTEXTS]
    left, right = ([row for rows in part for row in rows] for part in (sections[:2], sections[2:]))
    if columns == 1:
        return left + right + paragraphs(_MOUSE, width, "muted")
    pairs = zip_longest(left, right, fillvalue=[Span("")])
    return [spread(a, [], width // 2) + b for a, b in pairs] + paragraphs(_MOUSE, width, "muted")


def _section(keymap: Keymap, context: str, width: int) -> list[Line]:
    title = CONTEXTS[context]
    rows = [[Span(f"{title}, {keymap.label('prefix')}" if context == "prefix" else title, "bold")]]
    bindings = [binding for binding in BINDINGS.values() if binding.context == context]
    digits = [b.id for b in bindings if b.id.removeprefix("pane_").isdigit()]
    folded = not any(id in keymap.overrides for id in digits)
    for binding in bindings:
        label, text = " ".join(map(keys.label, keymap.keys(binding.id))), binding.description
        if folded and binding.id in digits:
            if binding.id != digits[0]:
                continue
            label, text = "1 … 9 0", "Go to the pane with that number"
        key = Span(f"  {label} ".ljust(_KEYS), "key")
        rows += wrap([Span(text)], width, [key], [Span(" " * _KEYS)])
    return [*rows, []]


async def show_notices(ui: ScreenContext) -> None:
    async def source(width: int) -> list[Line]:
        rows: list[Line] = []
        for warning in ui.room.warnings():
            rows += paragraphs(f"⚠ {warning}", width, "warning")
        for note in ui.room.notes():
            rows += paragraphs(note, width, "muted")
        for moment, notice in reversed(ui.notices):
            style = "" if notice.severity == "information" else notice.severity
            rows += paragraphs(f"{clock(moment)} {notice.text}", width, style)
        return rows or [[Span("Nothing to report.", "muted")]]

    title = "Warnings and notices"
    await Reader(ui, title, source, follows=lambda event: isinstance(event, Notice)).open()
