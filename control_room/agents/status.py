"""Defines what a profile reports about its program."""

from __future__ import annotations

from dataclasses import dataclass

from control_room.model import State


@dataclass(frozen=True)
class AgentStatus:
    """Holds a program's state at one instant, and whether it can take a message."""

    state: State
    detail: str = ""
    obstacle: str | None = None
    """Why no message can be handed over now, as the words that follow the agent's name."""
    recheck_after: float | None = None
    """Seconds after which this status may change with no event to say so."""
