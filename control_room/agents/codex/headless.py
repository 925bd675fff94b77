"""Runs Codex CLI for one headless turn, and reads what it prints."""

from __future__ import annotations

import glob
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from control_room.agents.codex.profile import Codex
from control_room.agents.headless.run import Run
from control_room.agents.headless.stream import Stream
from control_room.agents.profile import Launch, LaunchSetup
from control_room.agents.settings_file import cli_home
from control_room.base.errors import RoomError
from control_room.model import Json


class CodexStream(Stream):
    """Reads the output of `codex exec --json`.

    Its usage covers the whole conversation, so counting tokens is left to the meter.
    """

    def answered(self, hook: Json, answer: Json) -> list[Json]:
        """Return events for a call that we refused, since Codex prints nothing about it."""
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
                self.called(item["id"], *_tool_and_input(item))
                if line["type"] == "item.completed":
                    ok = item.get("status", "completed") == "completed"
                    result = item.get("aggregated_output") or item.get("error")
                    content = (item.get("result") or {}).get("content")
                    self.returned(item["id"], ok, result or content)
            case {"type": "turn.completed"}:
                self.succeeded = True
            case {"type": "turn.failed", "error": {"message": text}} | {"message": text}:
                self.error = str(text)


class CodexRun(Run):
    """Runs `codex exec` for one turn."""

    profile_class = Codex
    stream_class = CodexStream

    def profile_setup(self) -> LaunchSetup:
        return replace(self.setup, session=None)  # Here `resume` has to follow `exec`.

    async def prepare(self) -> Launch:
        launch = await self.profile.prepare()
        argv, session = list(launch.argv), self.setup.session
        if isinstance(self.profile, Codex) and self.profile.problem:
            raise RoomError(f"The room's rules need its hooks, but {self.profile.problem}")
        argv += ["exec", "--json", "--skip-git-repo-check"]
        return Launch([*argv, *(["resume", session] if session else []), "-"], launch.env)

    @classmethod
    def provider_variables(cls, env: Mapping[str, str]) -> list[str]:
        """Return the variables in which Codex's settings say that a provider's key is kept."""
        home = cli_home(env, "CODEX_HOME", ".codex")
        try:
            settings = tomllib.loads(Path(home, "config.toml").read_text())
            names = [
                name
                for provider in settings.get("model_providers", {}).values()
                for name in (
                    provider.get("env_key"),
                    *provider.get("env_http_headers", {}).values(),
                )
            ]
        except (OSError, ValueError, AttributeError):
            return []  # Codex will say what is wrong with its own file.
        return [glob.escape(name) for name in names if isinstance(name, str)]


def _tool_and_input(item: Json) -> tuple[str, object]:
    """Return an item's tool and input, under the names that Codex's hooks and the rules use."""
    match item["type"]:
        case "command_execution":
            return "Bash", {"command": item["command"]}
        case "file_change":
            return "apply_patch", {"changes": item["changes"]}
        case "mcp_tool_call":
            return f"mcp__{item['server']}__{item['tool']}", item.get("arguments")
    return str(item["type"]), {k: v for k, v in item.items() if k not in ("id", "type", "status")}
