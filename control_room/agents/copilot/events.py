"""Follows a conversation through the events in Copilot CLI's record. No I/O.

No hook tells of an interrupt, a reply's text, or which call a permission dialog is about. The
record has all of these.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from control_room.agents.profile import Ending
from control_room.base.capped import drop_oldest
from control_room.model import RULE, SYSTEM, Json
from control_room.vendors import tool_spec
from control_room.vendors.copilot import SPEC

_MOST_CALLS = 256
_SUBJECT_KEYS = ("fullCommandText", "fileName", "path", "url", "toolName")
_ANSWERABLE = ("commands", "write", "read", "path", "url", "mcp", "hook")


@dataclass(frozen=True)
class Call:
    """Holds a tool call as the model made it."""

    tool: str
    """The name that rules know, which for an MCP tool is `mcp__SERVER__TOOL`."""
    input: object
    subagent: bool


@dataclass(eq=False)
class Prompt:
    """Holds one permission dialog that is open, or waits behind another."""

    details: Json
    call: Call | None
    """None until the record has told of it, which for a subagent's call comes afterwards."""
    planning: bool

    @property
    def call_id(self) -> str:
        return str(self.details.get("toolCallId"))

    @property
    def subject(self) -> str:
        """Return the command, path, address or tool that the dialog shows."""
        named = [self.details.get(key) for key in _SUBJECT_KEYS] + self.details.get("paths", [])
        return next(filter(None, named), "")

    def as_it_will_run(self, input: Json) -> Json:
        """Return the call's input with what the dialog names, which a hook may have changed."""
        named = {
            "command": self.details.get("fullCommandText"),
            "path": self.details.get("fileName"),
            "url": self.details.get("url"),
        }
        return input | {key: value for key, value in named.items() if value and key in input}

    @property
    def answerable(self) -> bool:
        """Return whether the call says all that a Yes would allow."""
        leaves = any(value for key, value in self.details.items() if "andbox" in key)
        return self.call is not None and self.details.get("kind") in _ANSWERABLE and not leaves

    @property
    def reason_to_ask(self) -> str:
        """Return why only a person may approve this, or an empty text if a rule may."""
        if self.details.get("kind") == "hook" or self.details.get("managedApprovalRequired"):
            return "Copilot CLI's own settings ask about this."
        if self.details.get("redirectedFrom"):
            return f"It was redirected to {self.details.get('url')}."
        if self.planning and self.details.get("kind") in ("commands", "write"):
            return "Copilot CLI is in plan mode, and this may change something."
        return ""

    def is_covered(self, approver: str | None) -> bool:
        """Return whether an earlier approval of the same call, by `approver`, answers this too."""
        if approver is None or self.details.get("redirectedFrom"):
            return False
        return approver not in (RULE, SYSTEM) or not self.reason_to_ask


@dataclass
class Conversation:
    """Holds what the record has said so far."""

    prompts: dict[str, Prompt] = field(default_factory=dict)
    """The dialogs that await an answer, in the order in which they open."""
    mcp_tools: dict[str, str] = field(default_factory=dict)
    """The name that rules know, by Copilot's, in which a server and its tool run together."""
    taken: list[str] = field(default_factory=list)
    """The prompts that have gone to the model. Whoever reads them empties the list."""
    texts: list[str] = field(default_factory=list)
    """What the model has written. Whoever reads them empties the list."""
    outcome: tuple[Ending, str] | None = None
    """How the turn ends, if nothing more happens in it."""
    stopping: bool = False
    """Whether the user's `agentStop` hook is running, which may yet send the model back."""
    refusal: str | None = None
    """Why a hook refused the latest prompt, if one did."""
    asking: set[str] = field(default_factory=set)
    """The ids of the open calls that put a question or a plan to the person."""
    _calls: dict[str, Call] = field(default_factory=dict)

    def add(self, event: Json) -> None:
        data, own = event["data"], "agentId" not in event
        match event["type"]:
            case "tool.execution_start":
                self._add_call(data, subagent=not own)
            case "permission.requested" if "promptRequest" in data:
                if not data.get("resolvedByHook"):
                    details = data["promptRequest"]
                    call = self._calls.get(details.get("toolCallId"))
                    planning = data.get("agentMode") == "plan"
                    self.prompts[data["requestId"]] = Prompt(details, call, planning)
            case "permission.completed":
                self.prompts.pop(data["requestId"], None)
            case "tool.execution_complete":
                self.asking.discard(data["toolCallId"])
            case "session.resume":
                self.prompts.clear()
            case kind if own:
                self._follow_turn(kind, data)

    def _add_call(self, data: Json, *, subagent: bool) -> None:
        tool, id = str(data["toolName"]), data["toolCallId"]
        if "mcpToolName" in data:
            self.mcp_tools[tool] = f"mcp__{data['mcpServerName']}__{data['mcpToolName']}"
        name = self.mcp_tools.get(tool, tool)
        self._calls[id] = Call(name, data.get("arguments") or {}, subagent)
        if tool_spec(tool, SPEC.name).kind in ("question", "plan"):
            self.asking.add(id)
        for prompt in self.prompts.values():
            if prompt.call_id == id:
                prompt.call = self._calls[id]
        drop_oldest(self._calls, _MOST_CALLS)

    def _follow_turn(self, kind: str, data: Json) -> None:
        match kind, data:
            case "user.message", _:
                self.taken.append(data["content"])
                self.outcome = self.refusal = None
                self.stopping = False
            case "assistant.turn_start", _:
                self.outcome = None
            case "hook.start", {"hookType": "agentStop"}:
                self.stopping = True
            case "hook.end", {"hookType": "agentStop", "output": {"decision": "block"}}:
                self.outcome, self.stopping = None, False
            case "hook.end", {"hookType": "agentStop"}:
                self.stopping = False
            case "assistant.message", _:
                self.texts.append(data["content"])
                self.outcome = None if data.get("toolRequests") else ("ok", data["content"])
            case "session.task_complete", _:
                self.outcome = "ok", data.get("summary", "")
            case "session.error", _:
                self.outcome = "error", data["message"]
            case "abort", _:
                self.outcome, self.stopping = ("interrupted", ""), False
            case "hook.end", {"hookType": "userPromptSubmitted", "output": {"decision": "block"}}:
                self.refusal = data["output"].get("reason", "")
