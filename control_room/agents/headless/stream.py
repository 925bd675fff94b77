"""Reads what a CLI prints during one run, as turn events and an outcome. No I/O."""

from __future__ import annotations

import contextlib
import json

from control_room.model import Json
from control_room.model.spending import Tokens

LONGEST_PREVIEW = 2000
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class Stream:
    """Turns the JSON lines of one run into turn events. Each CLI implements `read`."""

    def __init__(self) -> None:
        self.session: str | None = None
        self.reply = ""
        self.succeeded = False
        self.error = ""
        self.acted = False
        """Whether a tool was called, so that the run may have had effects."""
        self.tokens = Tokens()
        """What the CLI says that this run used. It may leave out subagents, or a failed run."""
        self.cost_so_far: float | None = None
        """Of the whole conversation."""
        self._tools: dict[str, str] = {}
        self._events: list[Json] = []

    def feed(self, line: bytes) -> list[Json]:
        """Return the events in one line. A line in an unknown form is passed over."""
        with contextlib.suppress(*_MALFORMED):
            self.read(json.loads(line.decode(errors="replace"), object_hook=_without_surrogates))
        return self.flush()

    def answered(self, hook: Json, answer: Json) -> list[Json]:
        """Return the events that follow from our answer to one of the run's hooks."""
        return []

    def end(self) -> list[Json]:
        return self.flush()

    def flush(self) -> list[Json]:
        events, self._events = self._events, []
        return events

    def read(self, line: Json) -> None:
        raise NotImplementedError

    def began(self, session: str) -> None:
        if self.session is None:
            self.session = session
            self._events.append({"kind": "init", "sessionId": session})

    def said(self, text: str) -> None:
        if text.strip():
            self.reply = text
            self._events.append({"kind": "text", "text": text})

    def called(self, id: str, tool: str, input: object) -> None:
        self.acted = True
        if id not in self._tools:
            self._tools[id] = tool
            shown = json.dumps(input, ensure_ascii=False)[:LONGEST_PREVIEW]
            self._events.append({"kind": "tool", "tool": tool, "input": shown})

    def returned(self, id: str, ok: bool, result: object) -> None:
        if isinstance(result, list):
            result = "\n".join(part.get("text", "") for part in result)
        tool, preview = self._tools.get(id, ""), str(result or "")[:LONGEST_PREVIEW]
        self._events.append({"kind": "tool_result", "tool": tool, "ok": ok, "preview": preview})


def _without_surrogates(fields: Json) -> Json:
    """Replace each lone surrogate, which JSON can spell but SQLite and sockets refuse."""
    return {
        key: value.encode(errors="replace").decode() if isinstance(value, str) else value
        for key, value in fields.items()
    }
