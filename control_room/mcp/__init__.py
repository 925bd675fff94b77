"""The MCP server: a thin client of the room's socket, which does the work and knows who asks."""
