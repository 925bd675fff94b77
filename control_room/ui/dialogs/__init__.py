"""Draws what opens over the panes. Each module is imported when it is first needed."""
