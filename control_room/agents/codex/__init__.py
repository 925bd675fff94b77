"""Runs Codex CLI in a pane or headless."""
