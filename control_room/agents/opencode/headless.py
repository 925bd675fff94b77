"""Runs OpenCode for one headless turn, and reads what it prints."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping
from pathlib import Path

from control_room.agents.headless.run import Run
from control_room.agents.headless.stream import Stream
from control_room.agents.opencode.launch import CONTENT
from control_room.agents.opencode.profile import OpenCode, describe_error
from control_room.agents.profile import Launch
from control_room.agents.settings_file import cli_home
from control_room.model import Json


class OpenCodeStream(Stream):
    """Reads the output of `opencode run --format json`. The meter counts its tokens."""

    def answered(self, hook: Json, answer: Json) -> list[Json]:
        """Keep the reason for which we stop a run, since OpenCode only says that it was stopped."""
        if "stop" in answer:
            self.error = str(answer["stop"])
        return []

    def read(self, line: Json) -> None:
        self.began(line["sessionID"])
        match line:
            case {"type": "text", "part": {"text": str(text)}}:
                self.said(text)
            case {"type": "tool_use", "part": {"callID": id, "tool": str(tool), "state": state}}:
                self.called(id, tool, state.get("input"))
                ok = state["status"] == "completed"
                self.returned(id, ok, state.get("output" if ok else "error"))
            case {"type": "step_start"}:
                self.succeeded = False
            case {"type": "step_finish", "part": {"reason": reason}}:
                self.succeeded = reason != "tool-calls"
                self.error = "" if self.succeeded else self.error
            case {"type": "error", "error": error}:
                self.succeeded, self.error = False, self.error or describe_error(error)


class OpenCodeRun(Run):
    """Runs `opencode run` for one turn."""

    profile_class = OpenCode
    stream_class = OpenCodeStream

    async def prepare(self) -> Launch:
        launch = await self.profile.prepare()
        # Without `--auto` it rejects what its settings ask about, even once the room has approved.
        auto = [] if self.profile.user_passes("--auto") else ["--auto"]
        return Launch([*launch.argv, *auto, "--format", "json"], launch.env)

    @classmethod
    def provider_variables(cls, env: Mapping[str, str]) -> list[str]:
        """Return the variables that the user's own settings name as `{env:NAME}`."""
        home = cli_home(env, "XDG_CONFIG_HOME", ".config")
        named = [Path(env["OPENCODE_CONFIG"])] if env.get("OPENCODE_CONFIG") else []
        texts = [env.get(CONTENT, "")]
        for path in (*Path(home, "opencode").glob("opencode.json*"), *named):
            with contextlib.suppress(OSError):
                texts.append(path.read_text(errors="replace"))
        return re.findall(r"\{env:(\w+)\}", "\n".join(texts))
