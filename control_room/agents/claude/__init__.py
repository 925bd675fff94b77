"""Claude Code."""

from control_room.agents.claude.profile import Claude

__all__ = ["Claude"]
