"""Runs Gemini CLI in a pane or headless."""
