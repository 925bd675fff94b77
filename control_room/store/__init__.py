"""A room's SQLite database: schema, migrations and queries."""
