"""Holds what every layer uses: errors, text, paths, OS differences and background tasks."""
