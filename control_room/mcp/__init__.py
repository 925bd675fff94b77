"""Serves the room's tools over MCP, as a thin client of the room's socket."""
