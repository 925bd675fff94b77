"""Sums up the work of the team from records."""
