"""The agent CLIs that a room knows how to drive."""

BUILT_IN = ("claude",)
"""The CLIs that have a profile of their own."""
