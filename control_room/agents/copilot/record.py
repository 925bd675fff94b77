"""Reads the record that Copilot CLI keeps of a conversation and its subagents."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Mapping
from pathlib import Path

from control_room.agents.settings_file import cli_home
from control_room.agents.transcript import lines_after
from control_room.agents.usage import ModelCall, Record, count, time_of
from control_room.model import Json
from control_room.model.spending import Tokens


class CopilotRecord(Record):
    keywords = (b'"session.usage_record"', b'"compactionTokensUsed"')

    def call_in(self, line: Json, file: Path) -> ModelCall | None:
        match line:
            case {"type": "session.usage_record", "data": {"usage": usage}}:
                own = usage.get("interactionType") == "conversation-agent" and "agentId" not in line
                if own:
                    self.window = count(usage, "maxPromptTokens") or None
                size = None if own else 0  # No other request says how full the context is.
                return ModelCall(line["id"], time_of(line), usage["model"], _tokens(usage), size)
            case {"type": "session.compaction_complete", "data": {"compactionTokensUsed": usage}}:
                return ModelCall(line["id"], time_of(line), usage.get("model"), _tokens(usage), 0)
        return None


class NewEvents:
    """Returns each event that a record gains from now on, once. This blocks."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0
        self._last_line = b""
        """What ends at the offset, unless a rewind has rewritten the record."""
        self._newest = time.time() - 0.001

    def read(self) -> list[Json]:
        lines, offset = lines_after(self._path, self._offset - len(self._last_line))
        goes_on = bool(lines) and lines[0] + b"\n" == self._last_line
        if goes_on:
            del lines[0]
        else:
            lines, offset = lines_after(self._path, 0)
        if lines and lines[-1]:
            self._offset, self._last_line = offset, lines[-1] + b"\n"
        events, since = [], self._newest
        for line in lines:
            with contextlib.suppress(ValueError, LookupError, TypeError):
                event = json.loads(line)
                if goes_on or time_of(event) > since:
                    self._newest = max(self._newest, time_of(event))
                    events.append(event)
        return events


def _tokens(usage: Json) -> Tokens:
    """Return the tokens by kind. Copilot's count of the input includes the cached ones."""
    read, written = count(usage, "cacheReadTokens"), count(usage, "cacheWriteTokens")
    plain = max(0, count(usage, "inputTokens") - read - written)
    return Tokens(plain, read, written, count(usage, "outputTokens"))


def path_of(session: str, env: Mapping[str, str]) -> Path:
    return cli_home(env, "COPILOT_HOME", ".copilot") / "session-state" / session / "events.jsonl"
