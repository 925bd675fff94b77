"""Decides when to notify the person, and does."""
