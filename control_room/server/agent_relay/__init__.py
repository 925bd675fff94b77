"""The sockets and paths that programs written for agent-relay look for."""
