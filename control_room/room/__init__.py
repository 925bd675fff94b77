"""Wires the parts into a room, and offers what an operator can do with it."""
