"""Collects what the user's own terminal has answered about itself."""

from __future__ import annotations

from control_room.terminal.emulator import Appearance, is_dark
from control_room.terminal.input import Answer, Decoder
from control_room.terminal.styles import RGB


class UserTerminal:
    """Holds the colours, cell size and emoji support of the user's terminal."""

    def __init__(self, answers: bytes = b"") -> None:
        self.clusters = False
        """Whether it draws an emoji that is made of several characters as one."""
        self._colors: dict[int, RGB] = {}
        self._cell = Appearance().cell_pixels
        for event in Decoder().feed(answers):
            if isinstance(event, Answer):
                self.take(event)

    def take(self, answer: Answer) -> None:
        match answer:
            case Answer("color", number, (red, green, blue)):
                self._colors[number] = red, green, blue
            case Answer("cell", _, (width, height)):
                self._cell = width, height
            case Answer("clusters", state):
                self.clusters = state in (1, 3)

    @property
    def dark(self) -> bool | None:
        return is_dark(self._colors[-2]) if -2 in self._colors else None

    def appearance(
        self, foreground: RGB | None = None, background: RGB | None = None
    ) -> Appearance:
        """Return how a pane looks on this terminal, under a theme that may set its colours."""
        usual = Appearance()
        return Appearance(
            foreground or self._colors.get(-1, usual.foreground),
            background or self._colors.get(-2, usual.background),
            tuple(sorted(item for item in self._colors.items() if item[0] >= 0)),
            self._cell,
        )
