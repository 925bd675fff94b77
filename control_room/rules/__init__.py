"""Implements one language of allow, ask and deny rules for the tool calls of every CLI."""
