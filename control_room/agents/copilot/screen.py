"""Reads from Copilot CLI's screen what neither its hooks nor its record say."""

from __future__ import annotations

import re
from typing import NamedTuple

from control_room.agents.hooked import Box

_BOX = re.compile(r"(?m)^.*╻▄+\n(?P<rows>(?:.*┃.*\n)+).*╹▀+$(?P<footer>[\s\S]*)")
_CUT_BOX = re.compile(r"(?m)^╻▄+(?P<rows>(?:\n┃.*)+)\s*\Z")
_DIALOG = re.compile(r"(?m)(?:^│.*\n)+╰─*╯\s*\Z")
_CHOICE = re.compile(r"(?m)^│ (?P<mark>[❯ ]) ?(?P<key>\d)\. ?(?P<label>.*?) *│$")
_WORKING = re.compile(r"(?:^|· )[●◉◎○] (?!Loading|Resuming)|esc (?:esc|again to) interrupt")
_LOADING = re.compile(r"[●◉◎○] (?:Loading|Resuming)")


class Input(NamedTuple):
    """Holds the state of the input box and of the line below it."""

    box: Box
    text: str = ""
    working: bool = False
    loading: bool = False


class Dialog(NamedTuple):
    """Holds the dialog at the bottom of the screen."""

    text: str
    """What it shows above its choices, without spaces or borders."""
    allow_key: str | None
    """The key of a plain Yes, unless keys would go into the field for a reason."""
    reason_key: str | None
    """The key of the No that takes a reason."""
    takes_reason: bool
    """Whether that No is chosen."""

    def shows(self, subject: str) -> bool:
        return bool(subject) and _squeeze(subject) in self.text


def read_input(screen: str) -> Input:
    found = _BOX.search(screen)
    if found is None:
        cut = _CUT_BOX.search(screen)  # In a low pane a draft pushes the box's end off the screen.
        typed = _typed(cut["rows"]) if cut else ""
        return Input("draft" if typed else "absent", typed)
    footer = " ".join(found["footer"].replace("│", " ").split())
    typed = _typed(found["rows"])
    box: Box = "draft" if typed or footer.startswith("Shell") else "empty"
    if not found[0].startswith("╻"):
        box = "absent"  # The sidebar is open, and may have the keys.
    return Input(
        box, typed, _WORKING.search(footer) is not None, _LOADING.search(footer) is not None
    )


def is_paste_label(text: str) -> bool:
    return re.fullmatch(r"\[(?:Paste|Saved)[^\]]*\]", text) is not None


def read_dialog(screen: str) -> Dialog | None:
    found = _DIALOG.search(screen)
    if found is None:
        return None
    choices = list(_CHOICE.finditer(found[0]))
    yes = next((each["key"] for each in choices if each["label"] == "Yes"), None)
    no = next((each for each in choices if each["label"].startswith("No, and")), None)
    if no and no["key"] > "2" and choices[0]["key"] != "1":
        yes = "1"  # In a low pane it is above the top, ahead of the Yes that is for always.
    chosen = no is not None and no["mark"] == "❯"
    text = found[0][: choices[0].start()] if choices else found[0]
    return Dialog(_squeeze(text), None if chosen else yes, no["key"] if no else None, chosen)


def offers_rewind(screen: str) -> bool:
    dialog = read_dialog(screen)
    return dialog is not None and dialog.text.startswith(_squeeze("Rewind to a previous point"))


def _typed(rows: str) -> str:
    return "".join(row.partition("┃")[2] for row in rows.splitlines()).strip()


def _squeeze(text: str) -> str:
    return re.sub(r"[\s│]", "", text)
