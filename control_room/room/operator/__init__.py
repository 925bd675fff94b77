"""Carries out what a person asks of the room."""
