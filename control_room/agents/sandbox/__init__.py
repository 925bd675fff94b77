"""Works out what a confined agent may touch, and whether its CLI can confine it here."""
