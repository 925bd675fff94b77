"""Codex CLI."""

from control_room.agents.codex.profile import Codex

__all__ = ["Codex"]
