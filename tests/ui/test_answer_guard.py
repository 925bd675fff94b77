"""An answer counts only if it can have been meant for the card that is showing."""

import pytest

from control_room.ui.answer_guard import REPEAT, SETTLE, AnswerGuard

SOON, LATER = 10 + SETTLE / 2, 10 + SETTLE + 2 * REPEAT


@pytest.fixture
def guard():
    """A guard whose card appeared at time 10, while the person was in a pane."""
    guard = AnswerGuard()
    guard.show("first", 10, watched=False)
    return guard


def test_nothing_counts_without_a_card():
    assert not AnswerGuard().admits("y", 10)


def test_a_first_card_takes_a_key_at_once_but_no_click(guard):
    assert not guard.admits("click", SOON, click=True)
    guard.enter()
    assert guard.admits("y", SOON)


@pytest.mark.parametrize(("now", "counts"), [(SOON, False), (LATER, True)])
def test_a_card_that_replaced_another_needs_a_moment(guard, now, counts):
    guard.show("second", 10, watched=False)
    assert guard.admits("y", now) is counts


@pytest.mark.parametrize(("now", "counts"), [(SOON, False), (LATER, True)])
def test_a_card_that_appears_in_the_focused_queue_needs_a_moment(now, counts):
    guard = AnswerGuard()
    guard.show("first", 10, watched=True)
    assert guard.admits("y", now) is counts


def test_a_held_key_answers_once_however_long_it_is_held(guard):
    assert guard.admits("y", LATER)
    guard.show("second", LATER, watched=True)
    assert not any(guard.admits("y", LATER + 0.66 + repeat / 30) for repeat in range(300))


def test_typing_that_was_meant_for_a_pane_answers_nothing_until_it_pauses(guard):
    guard.note("w", LATER, stray=True)
    assert not guard.admits("a", LATER + 0.1)
    assert not guard.admits("y", LATER + 0.2)
    assert guard.admits("y", LATER + 0.3 + REPEAT)


def test_a_terminal_that_is_behind_answers_nothing_until_it_has_shown_the_card(guard):
    guard.behind = True
    assert not guard.admits("y", LATER)
    guard.catch_up(100, watched=True)
    assert not guard.admits("n", 100 + SETTLE / 2)
    assert guard.admits("y", 100 + SETTLE + REPEAT)
