"""Applies the rules to agents' calls, and has each request decided exactly once."""
