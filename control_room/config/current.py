"""Holds the settings that a running room uses, which a reload replaces."""

from __future__ import annotations

from collections.abc import Callable

from control_room.config.settings import Settings


class CurrentSettings:
    def __init__(self, value: Settings) -> None:
        self.value = value
        self._followers: list[Callable[[Settings], None]] = []

    def follow(self, follower: Callable[[Settings], None]) -> None:
        """Call `follower` with each new value, before `replace` returns."""
        self._followers.append(follower)

    def replace(self, value: Settings) -> None:
        self.value = value
        for follower in self._followers:
            follower(value)
