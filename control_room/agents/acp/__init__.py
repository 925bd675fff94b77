"""Runs any agent that speaks the Agent Client Protocol (ACP), in a read-only pane."""
