"""Keeping a dictionary within a limit."""

from control_room.base.capped import drop_oldest


def test_the_first_inserted_entries_go_even_if_they_were_updated_since():
    entries = {"a": 1, "b": 2, "c": 3, "d": 4}
    entries["a"] = 5
    assert drop_oldest(entries, 4) == []
    assert drop_oldest(entries, 2) == [5, 2]
    assert entries == {"c": 3, "d": 4}
