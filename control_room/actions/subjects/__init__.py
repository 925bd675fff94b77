"""Holds one module for each subject, with its actions and their `ROWS` of the table."""
