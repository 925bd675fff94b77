"""Runs Claude Code in a pane or headless."""
