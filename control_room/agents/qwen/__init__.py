"""Runs Qwen Code."""
