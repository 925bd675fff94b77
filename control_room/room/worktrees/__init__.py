"""Manages the agents' worktrees, their review and their merging."""
