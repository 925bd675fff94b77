"""Keeps the task board: who is to do what, and after which other tasks."""
