"""The user's terminal as the room sees it, and what is painted on it."""
