"""Lists every key that can be rebound, and spells keys for a file and for the screen.

Keys go by Textual's names, such as `ctrl+backslash`. A file may use the characters themselves.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from control_room.actions.table import ROWS
from control_room.base.text import suggestion


class Binding(NamedTuple):
    id: str
    keys: tuple[str, ...]
    context: str
    description: str


CONTEXTS = {
    "always": "Anywhere",
    "prefix": "After the prefix",
    "panel": "In any panel",
    "approvals": "In the inbox",
    "channels": "In Channels",
    "threads": "In Threads",
    "tasks": "In Tasks",
    "leftovers": "On unfinished work",
    "changes": "In Changes",
    "turn": "In Changes, turn by turn",
    "dialog": "In a dialog",
    "copy": "While scrolling and copying",
}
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

_TABLE: dict[str, list[tuple[str, str, str]]] = {
    "always": [("prefix", "ctrl+\\", "Start a command; twice sends it to the pane")],
    "prefix": [
        ("approvals", "a", "Go to the inbox"),
        ("channels", "c", "Go to Channels"),
        ("threads", "t", "Go to Threads"),
        ("tasks", "b", "Go to Tasks, the board"),
        ("leftovers", "u", "Go to unfinished work"),
        ("summary", "S", "Show the summary"),
        ("message", "m", "Write a message"),
        ("needs_you", "j", "Jump to the next thing that needs you"),
        *((f"pane_{n}", str(n % 10), f"Go to pane {n}") for n in range(1, 11)),
        ("pane_left", "left", "Go to the pane on the left"),
        ("pane_right", "right", "Go to the pane on the right"),
        ("pane_up", "up", "Go to the pane above"),
        ("pane_down", "down", "Go to the pane below"),
        ("next_pane", "o, tab", "Go to the next pane"),
        ("previous_pane", "O, shift+tab", "Go to the previous pane"),
        ("next_page", "., pagedown", "Show the next page of panes"),
        ("previous_page", "comma, pageup", "Show the previous page of panes"),
        ("zoom", "z", "Zoom the pane, or restore it"),
        ("scroll", "[", "Scroll, search and copy in the pane"),
        ("layout", "space", "Change the layout"),
        ("promote", "M", "Make this the main pane"),
        ("split_left", "H, shift+left", "Move the pane's split left"),
        ("split_right", "L, shift+right", "Move the pane's split right"),
        ("split_up", "K, shift+up", "Move the pane's split up"),
        ("split_down", "J, shift+down", "Move the pane's split down"),
        ("even", "=", "Reset the sizes"),
        ("side", "s", "Hide or show the side panels"),
        ("side_wider", "<", "Widen the side panels"),
        ("side_narrower", ">", "Narrow the side panels"),
        ("theme", "T", "Change the theme"),
        ("add", "n", "Add an agent"),
        ("restart", "r", "Restart the agent"),
        ("restart_fresh", "R", "Restart the agent in a new conversation"),
        ("handoff", "none", "Hand the agent off to another CLI"),
        ("shell", "%", "Open your shell in the agent's folder"),
        ("cancel_turn", "C", "Cancel a headless agent's turn"),
        ("close", "x", "Close the agent"),
        *dict.fromkeys(row.key for row in ROWS if row.key),
        ("pause_agent", "P", "Pause or resume this agent's messages"),
        ("search", "/", "Search the messages"),
        ("audit", "A", "Browse the audit log"),
        ("rules", "k", "List and revoke rules"),
        ("pair", "i", "Pair a phone, or end a pairing"),
        ("reload", "l", "Reload the room's file"),
        ("changes", "v", "Review the agent's changes"),
        ("undo", "U", "Undo the agent's last turn, after a preview"),
        ("worktrees", "V", "List the worktrees"),
        ("spending", "$", "Show spending, and set budgets"),
        ("replay", "h", "Replay the room's history"),
        ("next_room", "N", "Switch to another room"),
        ("web", "W", "Web page: show a sign-in link and its QR code"),
        ("web_sign_out", "none", "Web page: sign every browser out"),
        ("notices", "w", "Read warnings and notices"),
        ("palette", ":", "Search all actions"),
        ("help", "?", "List the keys"),
        ("detach", "d", "Detach, and leave the agents running"),
        ("stop", "q", "Stop the room"),
    ],
    "panel": [
        ("panel.back", "escape", "Back to the pane"),
        ("panel.next", "tab", "Go to the next panel"),
        ("panel.up", "up, k", "Up"),
        ("panel.down", "down, j", "Down"),
        ("panel.left", "left, h", "Previous item or channel"),
        ("panel.right", "right, l", "Next item or channel"),
        ("panel.page_up", "pageup", "A page up"),
        ("panel.page_down", "pagedown, space", "A page down"),
        ("panel.top", "home, g", "To the start"),
        ("panel.bottom", "end, G", "To the end"),
        ("panel.open", "enter", "Read it in full"),
        ("panel.message", "m", "Write a message"),
        ("panel.search", "/", "Search the messages, or in the inbox the decisions"),
        ("panel.export", "x", "Export the thread or channel as Markdown"),
        ("panel.help", "?", "List the keys"),
    ],
    "approvals": [
        ("approvals.approve", "y", "Approve"),
        ("approvals.deny", "n", "Deny"),
        ("approvals.reason", "r", "Deny with a reason"),
        ("approvals.edit", "e", "Edit, then approve"),
        ("approvals.editor", "E", "Edit in $EDITOR, then approve"),
        ("approvals.always", "a", "Approve, and keep a rule for the like"),
        ("approvals.reply", "R", "Reply to a question, a message or a blocked task"),
        ("approvals.dismiss", "d", "Dismiss an item that is not a request"),
        *((f"approvals.action_{n}", str(n), f"Do the item's action {n}") for n in range(1, 5)),
    ],
    "channels": [
        ("channels.reply", "R", "Reply to the selected message"),
        ("channels.replay", "v", "Replay the moment of the selected message"),
        ("channels.pass", "y", "Pass a held message"),
        ("channels.drop", "n", "Drop a waiting message"),
        ("channels.edit", "e", "Edit a waiting message"),
        ("channels.redirect", "d", "Redirect a waiting message"),
        ("channels.resend", "s", "Send a failed message again"),
    ],
    "threads": [
        ("threads.reply", "R", "Reply to the agent, or in the thread"),
        ("threads.again", "e", "Edit a turn's input, and run it again"),
        ("threads.changes", "v", "Show a turn's changes, or undo it"),
        ("threads.reset", "S", "Reset the agent's session"),
    ],
    "tasks": [
        ("tasks.add", "a", "Add a task"),
        ("tasks.edit", "e", "Edit the task"),
        ("tasks.assign", "s", "Assign the task, or let a blocked one go on"),
        ("tasks.drop", "d", "Drop the task"),
        ("tasks.done", "f", "Mark the task as done"),
    ],
    "changes": [
        ("changes.comment", "c", "Comment on the line, or edit its comment"),
        ("changes.send", "S", "Send the comments, as one message"),
        ("changes.seen", "s", "Mark the file as seen, or take the mark off"),
        ("changes.editor", "E", "Open the file in $EDITOR"),
        ("changes.check", "t", "Run the check, or read its output"),
        ("changes.turns", "u", "Show the changes turn by turn, to undo some"),
        ("changes.merge", "M", "Merge the agent's commits"),
    ],
    "turn": [
        ("turn.undo", "u", "Undo this turn and all later ones"),
        ("turn.restore", "r", "Restore this file as it was before the turn"),
        ("turn.redo", "R", "Reverse the last undo"),
    ],
    "leftovers": [
        ("leftovers.continue", "y", "Continue all of it"),
        ("leftovers.discard", "n", "Discard all of it"),
    ],
    "dialog": [
        ("dialog.cancel", "escape", "Cancel"),
        ("dialog.submit", "ctrl+s", "Send, or approve the edit"),
        ("dialog.newline", "ctrl+j, shift+enter, alt+enter", "Start a new line"),
        ("dialog.editor", "ctrl+o", "Go on in $EDITOR"),
    ],
    "copy": [
        ("copy.leave", "q, escape, ctrl+c", "Back to the live screen"),
        ("copy.up", "up, k", "Up"),
        ("copy.down", "down, j", "Down"),
        ("copy.left", "left, h", "Left"),
        ("copy.right", "right, l", "Right"),
        ("copy.word", "w", "To the next word"),
        ("copy.word_back", "b", "To the previous word"),
        ("copy.word_end", "e", "To the end of the word"),
        ("copy.line_start", "0, home", "To the start of the line"),
        ("copy.line_end", "$, end", "To the end of the line"),
        ("copy.page_up", "pageup, ctrl+b", "A page up"),
        ("copy.page_down", "pagedown, ctrl+f", "A page down"),
        ("copy.half_up", "ctrl+u", "Half a page up"),
        ("copy.half_down", "ctrl+d", "Half a page down"),
        ("copy.top", "g", "To the oldest line"),
        ("copy.bottom", "G", "To the newest line"),
        ("copy.search_up", "/", "Search from the newest line up"),
        ("copy.search_down", "?", "Search from the oldest line down"),
        ("copy.next", "n", "To the next match"),
        ("copy.previous", "N", "To the previous match"),
        ("copy.select", "v, space", "Start or drop a selection"),
        ("copy.select_lines", "V", "Select whole lines"),
        ("copy.copy", "y, enter", "Copy the selection, or the line"),
    ],
}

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


BINDINGS = {
    id: Binding(id, parse(keys), context, description)
    for context, rows in _TABLE.items()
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
