"""Gemini CLI."""

from control_room.agents.gemini.profile import Gemini

__all__ = ["Gemini"]
