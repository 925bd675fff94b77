"""Runs Claude Code for one headless turn, and reads what it prints."""

from __future__ import annotations

from collections.abc import Mapping

from control_room.agents.claude import record
from control_room.agents.claude.profile import Claude, escape_mentions
from control_room.agents.headless.run import Run
from control_room.agents.headless.stream import Stream
from control_room.agents.profile import Launch
from control_room.agents.refused_prompt import reason_in
from control_room.model import Json

_CLOUD_VARIABLES = {
    "CLAUDE_CODE_USE_BEDROCK": ("AWS_*",),
    "CLAUDE_CODE_USE_VERTEX": ("GOOGLE_*", "CLOUD_ML_REGION", "VERTEX_REGION_*"),
    "CLAUDE_CODE_USE_FOUNDRY": ("AZURE_*",),
}


class ClaudeStream(Stream):
    """Reads the output of `claude -p --output-format stream-json`."""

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
                self.tokens = record.tokens(line["usage"])

    def _block(self, block: Json, *, spoken: bool) -> None:
        match block:
            case {"type": "text", "text": str(text)} if spoken:
                self.said(text)
            case {"type": "tool_use", "id": id, "name": str(tool)}:
                self.called(id, tool, block.get("input"))
            case {"type": "tool_result", "tool_use_id": id}:
                self.returned(id, not block.get("is_error"), block.get("content"))


class ClaudeRun(Run):
    """Runs `claude -p` for one turn."""

    profile_class = Claude
    stream_class = ClaudeStream

    async def prepare(self) -> Launch:
        launch = await self.profile.prepare()
        argv = list(launch.argv)
        argv += ["-p", "--output-format", "stream-json", "--verbose", "--strict-mcp-config"]
        argv += [f"--add-dir={folder}" for folder in self.setup.readable]
        return Launch(argv, launch.env)

    def input(self, prompt: str) -> str:
        return escape_mentions(prompt)

    def refusal_reason(self) -> str:
        return reason_in(super().refusal_reason())

    @classmethod
    def provider_variables(cls, env: Mapping[str, str]) -> list[str]:
        chosen = [patterns for switch, patterns in _CLOUD_VARIABLES.items() if env.get(switch)]
        return [pattern for patterns in chosen for pattern in patterns]
