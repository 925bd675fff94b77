"""`--help` and `?` list everything once, in short groups."""

import click
import pytest
from click.testing import CliRunner

from control_room.actions.headings import MOST_UNDER_A_HEADING, Heading
from control_room.cli import listing, root_command
from control_room.config.keys import BINDINGS, Keymap
from control_room.ui.dialogs.help import key_table, sections
from control_room.ui.lines import length


def test_each_command_is_under_a_heading_with_few_others():
    root = root_command()
    groups = listing.by_heading(root, click.Context(root))
    unsorted = list(groups.get(listing.UNSORTED, ()))
    assert not unsorted, "Give each a heading: `under(Heading.X, command)`, or its row's `heading`."
    assert max(map(len, groups.values())) <= MOST_UNDER_A_HEADING


def test_help_begins_with_starting_and_cuts_no_sentence_short():
    said = CliRunner().invoke(root_command(), ["--help"]).output
    assert f"{Heading.START}:\n  init " in said
    assert not [line for line in said.splitlines()[1:] if line.endswith("...")]


def test_each_key_is_under_a_heading_with_few_others():
    assert max(map(len, sections(Keymap({})).values())) <= MOST_UNDER_A_HEADING
    changed = Keymap(dict.fromkeys(BINDINGS, "f1"))
    rows = [row for rows in sections(changed).values() for row in rows]
    assert len(rows) == len(BINDINGS) - 1  # The prefix is in the headings.
    assert ("F1", "Go to pane 1") in rows


def test_the_focused_panels_keys_come_first():
    assert next(iter(sections(Keymap({}), "tasks"))) == "In Tasks"
    assert next(iter(sections(Keymap({})))).startswith(Heading.START)


@pytest.mark.parametrize("width", [20, 74, 94, 194])
def test_the_keys_fit_the_width(width):
    assert max(map(length, key_table(Keymap({}), width))) <= width


def test_all_the_keys_fit_a_window_of_200_by_50():
    assert len(key_table(Keymap({}), 196)) <= 46
