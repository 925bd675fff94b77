"""Holds a room's SQLite database: its schema, migrations and queries."""
