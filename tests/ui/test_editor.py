"""The text of a field: its rows after any edits, and undoing them."""

from hypothesis import given, settings
from hypothesis import strategies as st

from control_room.ui import wrapping
from control_room.ui.editor import Editor
from control_room.ui.lines import length, plain

WIDTH = 13
PIECES = st.sampled_from(["a", "word", " ", "\n", "x" * 11, "é", "語", "\u0301", "\x1b", "\t"])
TEXTS = st.lists(PIECES, max_size=25).map("".join)


def shown(editor):
    return editor.show(WIDTH, 10_000, focused=False)[0]


@settings(max_examples=150)
@given(TEXTS, st.lists(st.tuples(st.integers(0, 99), st.integers(0, 5), TEXTS | PIECES)))
def test_edited_text_wraps_like_fresh_text_and_every_edit_can_be_undone(text, edits):
    editor = Editor(text, multiline=True)
    for place, size, new in edits[:20]:
        shown(editor)
        start = place % (len(editor.text) + 1)
        editor.replace(start, min(start + size, len(editor.text)), new)
        assert shown(editor) == shown(Editor(editor.text))
        assert all(length(row) < WIDTH for row in shown(editor))
    for _ in edits[:20]:
        editor.press("ctrl+z")
    assert (editor.text, shown(editor)) == (text, shown(Editor(text)))


def test_the_cursor_goes_by_rows_as_they_are_shown():
    editor = Editor("one two three four\n語語語", multiline=True)
    assert [plain(row) for row in shown(editor)] == ["one two ", "three four", "語語語"]
    for key, before in (("up", "one two three "), ("up", "one tw"), ("pagedown", editor.text)):
        editor.press(key)
        assert editor.text[: editor.cursor] == before


def test_a_key_in_a_long_text_wraps_only_the_rows_near_it(monkeypatch):
    editor = Editor("a line\n" * 5000, multiline=True)
    editor.click(0, editor.height(WIDTH) // 2)
    wrapped, wrap = [], wrapping._next_row
    monkeypatch.setattr(wrapping, "_next_row", lambda *row: wrapped.append(row) or wrap(*row))
    editor.press("x", "x")
    assert plain(editor.show(WIDTH, 1, focused=True)[0][0]) == "xa line"
    assert len(wrapped) < 5
