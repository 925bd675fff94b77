"""Programs on pseudo-terminals, and the emulator that keeps their screens."""
