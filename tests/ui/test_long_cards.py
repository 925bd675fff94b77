"""A card lays out a bounded part of a huge request, and says what is missing."""

import re

import pytest

from control_room.cards.target import OnDisk
from control_room.model import Request
from control_room.ui import card
from control_room.ui.lines import plain

LONG = "one more line\n" * 50_000
HUGE = {
    "command": ("Bash", {"command": LONG}),
    "one line": ("Bash", {"command": "é" * 900_000}),
    "patch": ("apply_patch", {"command": LONG}),
    "plan": ("ExitPlanMode", {"plan": LONG}),
    "write": ("Write", {"file_path": "a", "content": "\n" * 900_000}),
    "path": ("Read", {"file_path": "a" * 900_000}),
    "edits": ("MultiEdit", {"file_path": "a", "edits": [{}] * 90_000}),
    "fields": ("other", {f"f{n}": "" for n in range(30_000)}),
    "name": ("other", {"n" * 900_000: 1}),
    "list": ("other", {"items": [0] * 30_000}),
    "options": ("AskUserQuestion", {"questions": [{"options": [{}] * 90_000}]}),
}


def shown(tool, input, on_disk=None):
    request = Request(id="r", agent="Ann", tool=tool, input=input, created=0)
    return [plain(row) for row in card.body(request, 100, on_disk)]


@pytest.mark.parametrize("kind", HUGE)
def test_a_huge_request_is_cut_and_says_so_first(kind):
    rows = shown(*HUGE[kind])
    assert rows[0].startswith("⚠ This is too long to show whole.")
    assert any(re.fullmatch(r"⋯ [\d,]+ more \w+ not shown", row) for row in rows)
    assert len(rows) < 11_000


def test_a_long_part_hides_no_other_and_what_is_missing_is_counted():
    edit = {"file_path": "a", "old_string": LONG, "new_string": "rm -rf ~", "replace_all": True}
    rows = shown("Edit", edit)
    missing = len(LONG) - len("one more line\n") * rows.count("- one more line")
    assert rows[-4:] == [
        f"⋯ {missing:,} more characters not shown",
        "+ rm -rf ~ (no newline)",
        "",
        "replace_all: true",
    ]


def test_a_small_change_to_a_long_file_is_shown_whole():
    rows = shown("Write", {"file_path": "a", "content": LONG + "last\n"}, OnDisk(LONG))
    assert (rows[0], rows[-1]) == ("a", "50001 + last")
    assert not any("not shown" in row for row in rows)
