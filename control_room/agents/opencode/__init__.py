"""Runs OpenCode, through two plugins that are passed for each launch."""
