"""Requests from agents, and how each is decided exactly once."""
