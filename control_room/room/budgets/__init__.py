"""Counts spending, and holds agents at a limit."""
