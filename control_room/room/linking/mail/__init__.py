"""Carries messages and tasks between linked rooms."""
