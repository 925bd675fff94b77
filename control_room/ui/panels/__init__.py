"""Draws the side panels."""
