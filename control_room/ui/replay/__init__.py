"""The timeline of a room. It runs in a process of its own, so the room need not be running."""
