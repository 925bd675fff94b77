"""Runs agents that have no program in their pane: each message starts one run of the CLI."""
