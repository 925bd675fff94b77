"""Reads agents.yaml and the user's own file into typed settings, with located errors."""
