"""Runs programs on pseudo-terminals, and emulates their screens."""
