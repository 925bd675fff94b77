"""Messages: from an outbox to the store, and from there into each recipient."""
