"""The ways into a running room from other processes."""
