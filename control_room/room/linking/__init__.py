"""Follows the user's other rooms, and links them into this one."""
