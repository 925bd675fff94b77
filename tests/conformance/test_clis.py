"""Runs the scenarios. One of them for one row: `pytest tests/conformance -k 'codex-edit'`."""

import pytest

from control_room.vendors import BUILT_IN
from tests.conformance.manual import read_table
from tests.conformance.rows import ROWS
from tests.conformance.scenarios import CELLS, allow, deliver, deny, tokens
from tests.conformance.trial import Trial
from tests.support.clis import many_turns

USUAL_ROWS = {row.agent["cli"]: row for row in reversed(ROWS.values())}


def play(site, row, *scenarios):
    cells, trial = read_table()[row.title], Trial(site, row)
    for scenario in scenarios:
        scenario(trial, cells[scenario.__name__])


@many_turns
@pytest.mark.parametrize("cli", sorted(USUAL_ROWS))
def test_the_short_run(site, cli):
    play(site, USUAL_ROWS[cli], deliver, allow, deny, tokens)


@pytest.mark.conformance
@pytest.mark.parametrize("scenario", CELLS)
@pytest.mark.parametrize("name", ROWS)
def test_a_scenario(site, name, scenario):
    play(site, ROWS[name], scenario)


def test_every_built_in_cli_has_a_row():
    assert set(USUAL_ROWS) == set(BUILT_IN), "add a module to tests/conformance/rows"


def test_the_manual_has_a_line_for_each_row_and_a_column_for_each_scenario():
    table = read_table()
    assert sorted(table) == sorted(row.title for row in ROWS.values())
    for title, cells in table.items():
        assert list(cells) == [scenario.__name__ for scenario in CELLS]
        for scenario, words in CELLS.items():
            assert cells[scenario.__name__] in words, title
