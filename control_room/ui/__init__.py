"""Draws the screen that a person sees: panes, panels and dialogs."""
