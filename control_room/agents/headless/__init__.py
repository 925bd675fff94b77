"""Agents without a program in their pane: each message starts one run of the CLI."""

from control_room.agents.headless.profile import Headless

__all__ = ["Headless"]
