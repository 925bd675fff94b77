"""Decides whether a key or a click can have been meant for the card that is showing.

A person needs a moment to see that a card has changed, so an answer is refused:

- on a card that has just replaced another, or appeared in the queue they were in;
- on a card that was itself hidden a moment ago;
- until the terminal has shown that the last card left, which a frozen link keeps it from doing;
- by mouse on any card that has just appeared, since the pointer was aimed at something else;
- when it repeats the last key too soon, as a held key and a double click do;
- right after a key that was refused or means nothing here, as when typing meant for a pane.

A first card that appears while the person is elsewhere can be answered at once by key, because
going to the queue is a deliberate act.
"""

from __future__ import annotations

from math import inf

SETTLE = 0.4
REPEAT = 0.7
"""Longer than the usual delays before a held key repeats, which reach 660 ms."""


class AnswerGuard:
    """Tracks which card shows and what was pressed, to refuse answers that come too soon."""

    def __init__(self) -> None:
        self._card: str | None = None
        self._last_card_left = self._keys_from = self._clicks_from = -inf
        self._keys_from_if_focused = -inf
        """Set when a card appears in the focused queue. Going to the queue clears it."""
        self._key, self._pressed = "", -inf
        self._stray = False
        self.behind = False
        """Whether the terminal may still show a card that has left."""

    def show(self, card: str | None, now: float, *, watched: bool) -> None:
        """Record that the queue shows this card, or none. It is `watched` while it has focus."""
        if card == self._card:
            return
        if self._card is not None:
            self._last_card_left = now
        self._card = card
        self._clicks_from = now + SETTLE
        if now - self._last_card_left < SETTLE:
            self._keys_from = now + SETTLE
        elif watched:
            self._keys_from_if_focused = now + SETTLE

    def choose(self, card: str | None) -> None:
        """Record that the person has moved to this card themselves."""
        self._card = card

    def reveal(self, now: float) -> None:
        """Record that the card has just come into view."""
        self._keys_from = self._clicks_from = now + SETTLE

    def catch_up(self, now: float, *, watched: bool) -> None:
        """Record that the terminal has drawn all that it was sent, so the card is in view."""
        if self.behind and self._card is not None:
            self._clicks_from = now + SETTLE
            if watched:
                self._keys_from_if_focused = now + SETTLE
        self.behind = False

    def enter(self) -> None:
        """Record that the person has gone to the queue, so earlier presses do not count."""
        self._pressed = self._keys_from_if_focused = -inf

    def note(self, key: str, now: float, *, stray: bool = False) -> None:
        """Record a key press. After a stray key, only a pause makes answers count again."""
        self._stray = stray or (self._stray and now - self._pressed < REPEAT)
        self._key, self._pressed = key, now

    def admits(self, key: str, now: float, *, click: bool = False) -> bool:
        """Record a key or click, and return whether it may answer the card."""
        hasty = (key == self._key or self._stray) and now - self._pressed < REPEAT
        ready = self._clicks_from if click else max(self._keys_from, self._keys_from_if_focused)
        admitted = self._card is not None and not (hasty or self.behind) and now >= ready
        # What follows a refused key was meant for its dialog, such as the reason for a denial.
        self.note(key, now, stray=not admitted)
        return admitted

    def wait(self, now: float) -> float:
        """Return for how many more seconds the card counts as new."""
        return max(0.0, self._keys_from - now, self._clicks_from - now) if self._card else 0.0
