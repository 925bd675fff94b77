"""Keeps the one list of all that needs the operator."""
