"""What a line says in the record that Claude Code keeps of a conversation. No I/O."""

from __future__ import annotations

from control_room.agents.usage import Count
from control_room.model import Json


def count(line: Json) -> Count | None:
    match line:
        case {"type": "assistant", "message": {"id": id, "usage": usage}}:
            return id, input_tokens(usage), usage["output_tokens"]
    return None


def input_tokens(usage: Json) -> int:
    """Claude leaves cached tokens out of its count, and the other CLIs do not."""
    cached = ("cache_read_input_tokens", "cache_creation_input_tokens")
    return int(usage["input_tokens"]) + sum(usage.get(key) or 0 for key in cached)
