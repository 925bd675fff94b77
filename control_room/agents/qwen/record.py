"""Reads the record that Qwen Code keeps of a conversation.

It has a line for every request to a model, including those of subagents and of the CLI itself.
"""

from __future__ import annotations

from pathlib import Path

from control_room.agents.usage import ModelCall, Record, count, time_of
from control_room.model import Json
from control_room.model.spending import Tokens

_OF_A_PROMPT = "########"
"""Only the requests of the conversation itself have this in their `prompt_id`."""


class QwenRecord(Record):
    keywords = (b'"qwen-code.api_response"', b'"contextWindowSize"')

    def call_in(self, line: Json, file: Path) -> ModelCall | None:
        match line:
            case {"type": "assistant", "contextWindowSize": int(window)}:
                self.window = window
            case {"systemPayload": {"uiEvent": {"event.name": "qwen-code.api_response"} as event}}:
                own = _OF_A_PROMPT in event.get("prompt_id", "") and "subagent_name" not in event
                size = None if own else 0  # No other request says how full the context is.
                return ModelCall(line["uuid"], time_of(line), event["model"], _tokens(event), size)
        return None


def _tokens(event: Json) -> Tokens:
    """Return the tokens by kind. The output's count includes thinking only with some providers."""
    taken, cached = count(event, "input_token_count"), count(event, "cached_content_token_count")
    given = max(count(event, "output_token_count"), count(event, "total_token_count") - taken)
    return Tokens(input=max(0, taken - cached), cache_read=cached, output=given)


def joined_prompt(line: Json) -> tuple[str, str] | None:
    """Return the id and text of a line if it is a prompt that joined a turn, or else None."""
    if line.get("subtype") != "mid_turn_user_message":
        return None
    return line["uuid"], line["systemPayload"]["displayText"]
