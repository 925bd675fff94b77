"""Lists what a person can ask of a room. The handlers are in `room/operator/`."""
