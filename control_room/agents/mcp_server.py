"""Says how a built-in profile starts the room's MCP server."""

import sys

NAME = "control-room"
COMMAND = [sys.executable, "-P", "-m", "control_room.mcp"]
ENTRY = {"command": COMMAND[0], "args": COMMAND[1:]}
"""As a CLI's settings give a server."""
VARIABLES = ["CONTROL_ROOM_SOCKET", "PYTHONPATH"]
"""What it needs of the agent's environment, for a CLI that passes on only what is named."""
