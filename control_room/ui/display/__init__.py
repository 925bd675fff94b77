"""Reads and paints the user's terminal from inside the room."""
