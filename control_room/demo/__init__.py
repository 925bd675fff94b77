"""Runs a scripted team of real processes, which use the real board, outbox and inbox."""
