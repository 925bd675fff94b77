"""Runs each agent's program, tracks its state, and hands it messages."""
