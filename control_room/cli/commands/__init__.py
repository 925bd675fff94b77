"""Holds the commands, by subject. Each imports what is slow only when it runs."""
