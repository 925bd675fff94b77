"""What a line says in the record that Gemini CLI keeps of a conversation. No I/O."""

from __future__ import annotations

from control_room.agents.usage import Count
from control_room.model import Json


def count(line: Json) -> Count | None:
    match line:
        case {"type": "gemini", "id": id, "tokens": {"input": taken, "output": given}}:
            return id, taken, given
    return None


def piece(line: Json) -> tuple[str, str] | None:
    if line.get("type") != "gemini":
        return None
    content = line["content"]
    parts = [{"text": content}] if isinstance(content, str) else content
    return line["id"], "".join(part.get("text", "") for part in parts if not part.get("thought"))
