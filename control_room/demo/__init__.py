"""Runs a scripted team of real processes, which use the real outbox and approval path."""
