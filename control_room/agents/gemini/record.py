"""Reads the record that Gemini CLI keeps of a conversation.

Subagents have files of their own, in a folder beside it that is named after the session.
"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from control_room.agents.usage import ModelCall, Record, count, time_of
from control_room.model import Json
from control_room.model.spending import Tokens


class GeminiRecord(Record):
    keywords = (b'"tokens"',)

    def side_files(self) -> Iterable[Path]:
        start_of_id = self.path.stem[-8:]
        return sorted(self.path.parent.glob(f"{start_of_id}*/**/*.jsonl"))

    def call_in(self, line: Json, file: Path) -> ModelCall | None:
        match line:
            case {"type": "gemini", "id": str(id), "tokens": dict(used)}:
                taken = count(used, "input") + count(used, "tool")
                given = count(used, "output") + count(used, "thoughts")
                found = tokens(taken, count(used, "cached"), given)
                return ModelCall(id, time_of(line), line.get("model"), found)
        return None


def tokens(taken: int, cached: int, given: int) -> Tokens:
    """Return the tokens by kind. Gemini's count of those taken includes the cached ones."""
    return Tokens(input=max(0, taken - cached), cache_read=cached, output=given)


def model_text(line: Json) -> tuple[str, str] | None:
    """Return the id and text of a record's line if the model wrote it, or else None."""
    if line.get("type") != "gemini":
        return None
    content = line["content"]
    parts = [{"text": content}] if isinstance(content, str) else content
    return line["id"], "".join(part.get("text", "") for part in parts if not part.get("thought"))
