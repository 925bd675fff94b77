"""Reads what each CLI prints during one run, as turn events and an outcome. No I/O."""

from __future__ import annotations

import contextlib
import json

from control_room.agents.claude import record as claude
from control_room.agents.gemini import record as gemini
from control_room.agents.usage import Tokens, count
from control_room.model import Json

LONGEST_PREVIEW = 2000
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class Stream:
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
        """Whatever is not a line that we know is passed over."""
        with contextlib.suppress(*_MALFORMED):
            self.read(json.loads(line.decode(errors="replace"), object_hook=_mended))
        return self.flush()

    def answered(self, hook: Json, answer: Json) -> list[Json]:
        """We have answered one of the run's hooks."""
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


class ClaudeStream(Stream):
    def read(self, line: Json) -> None:
        match line:
            case {"type": "system", "subtype": "init", "session_id": str(session)}:
                self.began(session)
            case {"type": "assistant" | "user", "message": {"content": list(blocks)}}:
                for block in blocks:
                    self._block(block, spoken=line["type"] == "assistant")
            case {"type": "result"}:
                # A failure of the API still has the subtype `success`.
                self.succeeded = line.get("subtype") == "success" and not line.get("is_error")
                self.reply = str(line.get("result") or "")
                if not self.succeeded:
                    errors = " ".join(map(str, line.get("errors") or ()))
                    self.error = self.reply or errors or str(line.get("subtype"))
                if cost := line.get("total_cost_usd"):
                    self.cost_so_far = float(cost)
                self.tokens = claude.tokens(line["usage"])

    def _block(self, block: Json, *, spoken: bool) -> None:
        match block:
            case {"type": "text", "text": str(text)} if spoken:
                self.said(text)
            case {"type": "tool_use", "id": id, "name": str(tool)}:
                self.called(id, tool, block.get("input"))
            case {"type": "tool_result", "tool_use_id": id}:
                self.returned(id, not block.get("is_error"), block.get("content"))


class CodexStream(Stream):
    """Its usage covers the whole conversation, so that is left to the meter."""

    def answered(self, hook: Json, answer: Json) -> list[Json]:
        """It prints nothing about a command that we refused."""
        match answer.get("hookSpecificOutput"):
            case {"permissionDecisionReason": why} | {"decision": {"message": why}}:
                id = f"refused {len(self._tools)}"
                self.called(id, str(hook["tool_name"]), hook["tool_input"])
                self.returned(id, False, why)
        return self.flush()

    def read(self, line: Json) -> None:
        match line:
            case {"type": "thread.started", "thread_id": str(session)}:
                self.began(session)
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self.said(text)
            case {"item": {"type": "agent_message" | "reasoning" | "error" | "todo_list"}}:
                pass
            case {"type": "item.started" | "item.completed", "item": item}:
                self.called(item["id"], *_codex_call(item))
                if line["type"] == "item.completed":
                    ok = item.get("status", "completed") == "completed"
                    result = item.get("aggregated_output") or item.get("error")
                    content = (item.get("result") or {}).get("content")
                    self.returned(item["id"], ok, result or content)
            case {"type": "turn.completed"}:
                self.succeeded = True
            case {"type": "turn.failed", "error": {"message": text}} | {"message": text}:
                self.error = str(text)


class GeminiStream(Stream):
    """Text comes in fragments, which are kept until something else follows."""

    def __init__(self) -> None:
        super().__init__()
        self._fragments: list[str] = []

    def read(self, line: Json) -> None:
        if line["type"] == "message" and line["role"] == "assistant":
            self._fragments.append(str(line["content"]))
            return
        self._say_it()
        match line:
            case {"type": "init", "session_id": str(session)}:
                self.began(session)
            case {"type": "tool_use", "tool_id": id, "tool_name": str(tool)}:
                self.called(id, tool, line.get("parameters"))
            case {"type": "tool_result", "tool_id": id, "status": status}:
                self.returned(id, status == "success", line.get("output"))
            case {"type": "error", "message": str(text)}:
                self.error = text
            case {"type": "result", "status": status}:
                self.succeeded = status == "success"
                self.error = str(line.get("error", {}).get("message") or self.error)
                self.tokens = _gemini_tokens(line["stats"])

    def end(self) -> list[Json]:
        self._say_it()
        return self.flush()

    def _say_it(self) -> None:
        self.said("".join(self._fragments))
        self._fragments.clear()


def _codex_call(item: Json) -> tuple[str, object]:
    """The names are those of its hooks, and so of the rules."""
    match item["type"]:
        case "command_execution":
            return "Bash", {"command": item["command"]}
        case "file_change":
            return "apply_patch", {"changes": item["changes"]}
        case "mcp_tool_call":
            return f"mcp__{item['server']}__{item['tool']}", item.get("arguments")
    return str(item["type"]), {k: v for k, v in item.items() if k not in ("id", "type", "status")}


def _gemini_tokens(stats: Json) -> Tokens:
    """Return the tokens of a run. Gemini CLI includes thinking only in the total."""
    taken = count(stats, "input_tokens")
    given = max(count(stats, "output_tokens"), count(stats, "total_tokens") - taken)
    return gemini.tokens(taken, count(stats, "cached"), given)


def _mended(fields: Json) -> Json:
    """JSON can spell half of a surrogate pair, which neither SQLite nor a socket takes."""
    return {
        key: value.encode(errors="replace").decode() if isinstance(value, str) else value
        for key, value in fields.items()
    }
