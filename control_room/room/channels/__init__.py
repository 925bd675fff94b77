"""Keeps transports running, and passes messages both ways."""
