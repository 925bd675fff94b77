"""Saves a checkout around each turn, and takes turns back. Every call here blocks."""
