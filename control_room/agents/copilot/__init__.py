"""Runs GitHub Copilot CLI in a pane."""
