"""A scripted team of real processes, which use the real outbox and the real approval path."""
