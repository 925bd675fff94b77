"""Reads the record that Claude Code keeps of a conversation.

Subagents have files of their own in a folder beside it. The requests that compact the conversation
are there too, as a `sent` line and a `came` line. Those for a title or a web search show only in
the sums of a `cost-state` line.
"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from control_room.agents.usage import ModelCall, ReadPosition, Record, Totals, count, time_of
from control_room.model import Json
from control_room.model.spending import Tokens

# Both are in the order of the fields of `Tokens`.
_API_KEYS = (
    "input_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
    "output_tokens",
)
_SUM_KEYS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens")


class ClaudeRecord(Record):
    keywords = (b'"usage"', b'"model_call"', b'"cost-state"')

    def __init__(self, place: ReadPosition) -> None:
        super().__init__(place)
        self._models: dict[str, str] = {}
        """The model of the latest request that is no reply, by its purpose."""

    def side_files(self) -> Iterable[Path]:
        return sorted((self.path.with_suffix("") / "subagents").rglob("*.jsonl*"))

    def call_in(self, line: Json, file: Path) -> ModelCall | None:
        match line:
            case {"type": "assistant", "message": {"id": str(id), "usage": usage} as message}:
                return ModelCall(id, time_of(line), message.get("model"), tokens(usage))
            case {"attachment": {"type": "model_call", "source": source, "sent": sent}}:
                self._models[source] = sent["model"]
            case {"attachment": {"type": "model_call", "source": source, "came": came}}:
                model = self._models.get(source)
                return ModelCall(str(line["uuid"]), time_of(line), model, tokens(came["usage"]))
            case {"type": "cost-state", "totalCostUSD": cost}:
                used = [tokens(usage, _SUM_KEYS) for usage in line.get("modelUsage", {}).values()]
                self.totals = Totals(sum(used, Tokens()), float(cost))
        return None


def tokens(usage: Json, keys: tuple[str, ...] = _API_KEYS) -> Tokens:
    """Return the tokens in a `usage`, by default one of the Messages API."""
    return Tokens(*(count(usage, key) for key in keys))
