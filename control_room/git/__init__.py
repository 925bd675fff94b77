"""Worktrees, diffs and merges, through the user's own git. Every call here blocks."""
