"""The HTTP API. Only `port` may be imported by a room that has not asked for it."""
