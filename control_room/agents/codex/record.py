"""What a line says in the record that Codex keeps of a conversation. No I/O."""

from __future__ import annotations

from control_room.agents.usage import Count
from control_room.model import Json


def count(line: Json) -> Count | None:
    match line:
        case {"payload": {"type": "token_count", "info": {"total_token_usage": total}}}:
            return "total", total["input_tokens"], total["output_tokens"]
    return None


def piece(line: Json) -> tuple[str, str] | None:
    item = line["payload"]
    if line["type"] != "response_item" or item.get("role") != "assistant":
        return None
    text = "".join(part.get("text", "") for part in item["content"])
    return item.get("id") or f"{line['timestamp']} {hash(text)}", text
