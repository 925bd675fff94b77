"""Runs Gemini CLI for one headless turn, and reads what it prints."""

from __future__ import annotations

import asyncio

from control_room.agents.gemini import extension, record
from control_room.agents.gemini.profile import Gemini, escape_mentions
from control_room.agents.headless.run import Run
from control_room.agents.headless.stream import Stream
from control_room.agents.profile import Launch
from control_room.agents.usage import count
from control_room.base.errors import RoomError
from control_room.model import Json
from control_room.model.spending import Tokens


class GeminiStream(Stream):
    """Reads Gemini CLI's `stream-json` output, and joins the fragments of each text."""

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
                self.tokens = _run_tokens(line["stats"])

    def end(self) -> list[Json]:
        self._say_it()
        return self.flush()

    def _say_it(self) -> None:
        self.said("".join(self._fragments))
        self._fragments.clear()


class GeminiRun(Run):
    """Runs Gemini CLI for one turn."""

    profile_class = Gemini
    stream_class = GeminiStream

    async def prepare(self) -> Launch:
        setup = self.setup
        if not await asyncio.to_thread(extension.is_linked, setup.env):
            raise RoomError(
                "Gemini CLI needs our extension, or the room's rules would not bind it. "
                f"Run: {extension.LINK_COMMAND}"
            )
        launch = await self.profile.prepare()
        argv = [*launch.argv, "--output-format=stream-json"]
        argv += [f"--include-directories={folder}" for folder in setup.readable]
        # Whether to trust any folder but our own is for the user to say.
        trust = {} if setup.settings.cwd else {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
        return Launch(argv, launch.env | trust)

    def input(self, prompt: str) -> str:
        # Instructions from a hook go in front of the prompt, and a resume then drops them both.
        if not self.setup.session:
            prompt = f"{self.setup.instructions}\n{prompt}"
        return escape_mentions(prompt)


def _run_tokens(stats: Json) -> Tokens:
    """Return the tokens of a run. Gemini CLI includes thinking only in the total."""
    taken = count(stats, "input_tokens")
    given = max(count(stats, "output_tokens"), count(stats, "total_tokens") - taken)
    return record.tokens(taken, count(stats, "cached"), given)
