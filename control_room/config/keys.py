"""Binds keys to actions, and spells keys for a file and for the screen.

Keys go by Textual's names, such as `ctrl+backslash`. A file may use the characters themselves.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from control_room.actions.headings import Heading
from control_room.actions.table import ROWS
from control_room.base.text import suggestion
from control_room.config import default_keys


class Binding(NamedTuple):
    id: str
    keys: tuple[str, ...]
    context: str
    """Where it works: `always`, after the `prefix`, or in a panel, a dialog or a mode."""
    heading: str
    description: str


_INHERITS = {
    "changes": "panel",
    "turn": "panel",
    "approvals": "panel",
    "channels": "panel",
    "threads": "panel",
    "tasks": "panel",
    "leftovers": "panel",
}
_GIVE_WAY = (
    "undo",
    "turn.",
    "changes.turns",
    "threads.changes",
    "approvals.reply",
    "approvals.dismiss",
    "approvals.action_",
    "tasks",
    "shell",
    "changes.send",
    "changes.seen",
    "changes.editor",
    "summary",
)
"""Ids whose default keys were free in the first release, so a user's own use of them wins."""

_SYMBOLS = {
    "!": "exclamation_mark", '"': "quotation_mark", "#": "number_sign", "$": "dollar_sign",
    "%": "percent_sign", "&": "ampersand", "'": "apostrophe", "(": "left_parenthesis",
    ")": "right_parenthesis", "*": "asterisk", "+": "plus", ",": "comma", "-": "minus",
    ".": "full_stop", "/": "slash", ":": "colon", ";": "semicolon", "<": "less_than_sign",
    "=": "equals_sign", ">": "greater_than_sign", "?": "question_mark", "@": "at",
    "[": "left_square_bracket", "\\": "backslash", "]": "right_square_bracket",
    "^": "circumflex_accent", "_": "underscore", "`": "grave_accent", "{": "left_curly_bracket",
    "|": "vertical_line", "}": "right_curly_bracket", "~": "tilde",
}  # fmt: skip
_LABELS = {name: symbol for symbol, name in _SYMBOLS.items()} | {
    "escape": "Esc", "enter": "Enter", "tab": "Tab", "space": "Space", "backspace": "Backspace",
    "delete": "Del", "insert": "Ins", "home": "Home", "end": "End", "pageup": "PgUp",
    "pagedown": "PgDn", "left": "←", "right": "→", "up": "↑", "down": "↓",
    **{f"f{n}": f"F{n}" for n in range(1, 25)},
}  # fmt: skip
_ALIASES = _SYMBOLS | {
    "esc": "escape", "return": "enter", "del": "delete", "pgup": "pageup", "pgdn": "pagedown",
    " ": "space", "period": "full_stop",
}  # fmt: skip
_MODIFIERS = {"ctrl": "ctrl", "control": "ctrl", "alt": "alt", "option": "alt", "shift": "shift"}
_LONGEST_SETTING = 200
# Most terminals send the same byte for the chord as for the key, which agents need.
_SENT_AS = {"ctrl+i": "Tab", "ctrl+m": "Enter", "ctrl+left_square_bracket": "Escape"}


def canonical(spelling: str) -> str:
    """Return a key's one name, however it was spelled. Raises ValueError for what is no key."""
    *held, key = re.split(r"\+(?=.)", spelling)
    modifiers = {_MODIFIERS.get(name.lower(), "") for name in held}
    if len(key) > 1 or modifiers & {"ctrl", "shift"}:
        key = key.lower()
    key = _ALIASES.get(key, key)
    if "" in modifiers or not (key in _LABELS or (len(key) == 1 and key.isalnum())):
        raise ValueError(
            f"{spelling!r} is not a key. Use a character or a name (enter, escape, tab, space, up, "
            "pageup, home, f1), perhaps after ctrl+, alt+ or shift+, and commas between several."
        )
    if "shift" in modifiers and (len(key) == 1 or key in (*_SYMBOLS.values(), "space")):
        if len(key) > 1 or len(key.upper()) > 1 or key.upper() == key:
            raise ValueError(f"terminals cannot send {spelling!r}. Write the character it types.")
        if "ctrl" not in modifiers:
            key, modifiers = key.upper(), modifiers - {"shift"}
    return "+".join([*sorted(modifiers), key])


def parse(value: str) -> tuple[str, ...]:
    """Return the keys in a setting such as `k, up`. `none` leaves an action without a key."""
    value = value.strip()
    if value.lower() == "none":
        return ()
    parts = re.split(r"(?<=[^+,\s])\s*,\s*(?=.)", value)
    return tuple(dict.fromkeys(canonical(part) for part in parts))


def label(key: str) -> str:
    """Return a key as it is shown, such as `Ctrl+A` or `?`."""
    *held, name = key.split("+")
    name = _LABELS.get(name, name.upper() if "ctrl" in held else name)
    return "+".join([*map(str.capitalize, held), name])


def _sections() -> Iterator[tuple[str, str, default_keys.Rows]]:
    """Yield each context and heading with its rows, in the order in which they are listed."""
    yield "always", Heading.START, default_keys.PREFIX
    for heading in Heading:
        keys = [row.key for row in ROWS if row.key and row.key.heading == heading]
        of_actions = [(key.id, key.default, key.description) for key in keys]
        yield "prefix", heading, default_keys.AFTER_PREFIX.get(heading, []) + of_actions
    for (context, title), rows in default_keys.ELSEWHERE.items():
        yield context, title, rows


BINDINGS = {
    id: Binding(id, parse(keys), context, heading, description)
    for context, heading, rows in _sections()
    for id, keys, description in rows
}


class Keymap:
    """Holds the default keys, with a checked `keys:` section laid over them."""

    def __init__(self, overrides: Mapping[str, str]) -> None:
        self._keys = {id: binding.keys for id, binding in BINDINGS.items()}
        chosen = {id: parse(value) for id, value in overrides.items()}
        for id, keys in self._keys.items():
            if id.startswith(_GIVE_WAY):
                taken = {
                    k for other, ks in chosen.items() if _offered_together(id, other) for k in ks
                }
                self._keys[id] = tuple(key for key in keys if key not in taken)
        self._keys |= chosen
        self._ids = {(BINDINGS[id].context, k): id for id, ks in self._keys.items() for k in ks}
        self.prefix = self._keys["prefix"][0]
        self.overrides = frozenset(overrides)

    def keys(self, id: str) -> tuple[str, ...]:
        return self._keys[id]

    def label(self, id: str) -> str:
        """Return an action's first key as it is shown, or "" if it has none."""
        return label(self._keys[id][0]) if self._keys[id] else ""

    def describe(self, id: str) -> str:
        """Return all that there is to press for an action, the prefix included."""
        if BINDINGS[id].context != "prefix":
            return self.label(id)
        if not self._keys[id] and id != "palette":
            return f"{self.describe('palette')} {BINDINGS[id].description}"
        return f"{label(self.prefix)} {self.label(id)}"

    def action(self, context: str, key: str) -> str | None:
        """Return the id that a pressed key has in a context, or None."""
        try:
            key = canonical(key)
        except ValueError:
            return None
        return self._ids.get((context, key)) or self._ids.get((_INHERITS.get(context, ""), key))


def describe(keys: dict[str, str], id: str) -> str:
    r"""Return what to press for an action, such as `Ctrl+\ r`."""
    return Keymap(keys).describe(id)


def problems(keys: dict[str, str]) -> dict[str, str]:
    """Return an explanation for each faulty id in a `keys:` section."""
    found = {id: why for id, value in keys.items() if (why := _fault(id, value))}
    valid = {id: value for id, value in keys.items() if id not in found}
    keymap = Keymap(valid)
    for id in valid:
        own = set(keymap.keys(id))
        for other in BINDINGS:
            shared = own & set(keymap.keys(other))
            if shared and other != id and _offered_together(id, other):
                found[id] = (
                    f"{label(min(shared))} is also the key of {other}. Choose another, "
                    f"or give {other} another key, or none."
                )
    return found


def _fault(id: str, value: str) -> str | None:
    if id not in BINDINGS:
        return f"unknown key id.{suggestion(id, BINDINGS)} Accepted: {', '.join(BINDINGS)}."
    if len(value) > _LONGEST_SETTING:
        return f"this is over {_LONGEST_SETTING} characters. Give the action fewer keys."
    try:
        keys = parse(value)
    except ValueError as error:
        return str(error)
    if id == "prefix":
        if len(keys) != 1 or not re.search(r"ctrl\+|alt\+|\bf\d", keys[0]):
            return "the prefix is one key with ctrl+ or alt+, or a function key. Example: ctrl+g"
        if keys[0] in _SENT_AS:
            return f"terminals send {label(keys[0])} as {_SENT_AS[keys[0]]}. Choose another."
    if BINDINGS[id].context == "dialog" and any(len(label(key)) == 1 for key in keys):
        return "in a dialog that key types text. Choose one with ctrl+ or alt+."
    return None


def _offered_together(one: str, other: str) -> bool:
    """Return whether two actions can be offered at the same moment."""
    a, b = BINDINGS[one].context, BINDINGS[other].context
    return a == b or "always" in (a, b) or _INHERITS.get(a) == b or _INHERITS.get(b) == a
