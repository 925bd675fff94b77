"""Reads the record that Codex keeps of a conversation, which it calls a rollout.

Rollouts lie in a folder for each day. A subagent has one of its own, whose first line names the
conversation.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from control_room.agents.settings_file import cli_home
from control_room.agents.usage import ModelCall, ReadPosition, Record, count, time_of
from control_room.model import Json
from control_room.model.spending import Tokens

_ID_LENGTH = 36


class CodexRecord(Record):
    keywords = (b'"token_usage_record"', b'"token_count"', b'"turn_context"')

    def __init__(self, place: ReadPosition) -> None:
        super().__init__(place)
        self._sessions: dict[Path, str | None] = {}
        """The conversation that each rollout belongs to."""
        self._models: dict[Path, str] = {}
        """The model of each rollout's latest turn."""
        self._lists_requests = False
        """Whether Codex writes a line for each request. Older ones only note a running total."""

    def side_files(self) -> Iterable[Path]:
        # A subagent of any day since the conversation began may be given more work.
        began = "/".join(self.path.parts[-4:-1])
        days = self.path.parent.parent.parent.parent.glob("2???/??/??")
        for day in sorted(day for day in days if "/".join(day.parts[-3:]) >= began):
            for file in day.glob("rollout-*.jsonl"):
                if file != self.path and self._session_of(file) == self.path.stem[-_ID_LENGTH:]:
                    yield file

    def _session_of(self, file: Path) -> str | None:
        if file not in self._sessions:
            try:
                with file.open("rb") as opened:
                    self._sessions[file] = json.loads(opened.readline())["payload"].get(
                        "session_id"
                    )
            except (OSError, ValueError, LookupError, TypeError, AttributeError):
                return None  # It may be half written, so it is tried again.
        return self._sessions[file]

    def call_in(self, line: Json, file: Path) -> ModelCall | None:
        model = self._models.get(file)
        match line:
            case {"type": "turn_context", "payload": {"model": str(name)}}:
                self._models[file] = name
            case {"type": "token_usage_record", "payload": {"usage": usage} as request}:
                self._lists_requests = True
                id = request.get("response_id") or f"{file.name} {line['timestamp']}"
                model = request.get("model") or model
                return ModelCall(str(id), time_of(line), model, _tokens(usage))
            case {"payload": {"type": "token_count", "info": info}} if file == self.path:
                self.window = count(info, "model_context_window") or None
                if not self._lists_requests:
                    size = count(info.get("last_token_usage", {}), "input_tokens")
                    so_far = _tokens(info["total_token_usage"])
                    return ModelCall(file.name, time_of(line), model, so_far, size)
        return None


def _tokens(usage: Json) -> Tokens:
    """Return the tokens by kind. Codex's input includes cached tokens, and its output thinking."""
    read, written = count(usage, "cached_input_tokens"), count(usage, "cache_write_input_tokens")
    plain = max(0, count(usage, "input_tokens") - read - written)
    return Tokens(plain, read, written, count(usage, "output_tokens"))


def find(session: str, env: Mapping[str, str]) -> str | None:
    """Return the path of a conversation's rollout, or None if there is none."""
    home = cli_home(env, "CODEX_HOME", ".codex")
    return next(map(str, home.glob(f"sessions/*/*/*/rollout-*-{session}.jsonl")), None)


def model_text(line: Json) -> tuple[str, str] | None:
    """Return the id and text of a rollout's line if the model wrote it, or else None."""
    item = line["payload"]
    if line["type"] != "response_item" or item.get("role") != "assistant":
        return None
    text = "".join(part.get("text", "") for part in item["content"])
    return item.get("id") or f"{line['timestamp']} {hash(text)}", text
