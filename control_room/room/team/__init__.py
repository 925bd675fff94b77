"""Starts, stops, spawns and recovers agents."""
