"""Keeps messages and threads as notes in a Parachute Vault."""
