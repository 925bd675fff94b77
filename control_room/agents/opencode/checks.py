"""Finds the variables that would keep our plugins from loading in OpenCode."""

from __future__ import annotations

from collections.abc import Iterator

from control_room.agents.checks import Checks
from control_room.agents.opencode.launch import find_problem


class OpenCodeChecks(Checks):
    def problems(self) -> Iterator[str]:
        if problem := find_problem(self.env, self.folder):
            yield problem
