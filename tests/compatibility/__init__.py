"""Checks that what the last release offered and stored still works.

`release.json` and `release.sql` are written by `record.py`, from a checkout of that release.
"""
