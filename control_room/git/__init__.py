"""Runs the user's own git for worktrees, diffs and merges. Every call here blocks."""
