"""Reading Codex's input box, in its shaded form and between rules."""

import pytest

from control_room.agents.codex.screen import composer


@pytest.mark.parametrize("edge", ["", "─" * 40])
@pytest.mark.parametrize(
    ("box", "expected"),
    [(["›"], "empty"), (["› hello"], "draft"), (["›", "  ───"], "draft")],
)
def test_the_edge_of_the_input_box_is_not_a_draft(edge, box, expected):
    rows = [edge, *box, edge]
    assert composer(rows.__getitem__, (2, 1)) == expected
