"""Keeps the outside programs that have a name in the room."""
