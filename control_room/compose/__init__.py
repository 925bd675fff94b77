"""Builds every part of a room, in one module for each group of parts.

Only the daemon imports this package. A part gets what it uses as arguments, and never the room or
a group. Where two parts need each other, the one built first gets a function that finds the other
later.
"""
