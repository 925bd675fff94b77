"""Shows a room's timeline. It runs in a process of its own, so the room need not be running."""
