"""Carries out the agents' MCP calls."""
