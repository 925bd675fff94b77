"""Serves the room's private socket."""
