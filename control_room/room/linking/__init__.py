"""Follows the user's other rooms."""
