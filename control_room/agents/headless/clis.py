"""How each CLI is run for one turn.

Each run borrows the CLI's pane profile, for its launch files and for its answers to the hooks round
a tool call. So rules, requests and edits work as they do in a pane.
"""

from __future__ import annotations

import asyncio
from dataclasses import replace
from typing import ClassVar

from control_room.agents.claude import Claude
from control_room.agents.claude import profile as claude
from control_room.agents.codex import Codex
from control_room.agents.gemini import Gemini, extension
from control_room.agents.gemini import profile as gemini
from control_room.agents.headless.streams import ClaudeStream, CodexStream, GeminiStream, Stream
from control_room.agents.hooked import Hooked
from control_room.agents.profile import Launch, LaunchSetup
from control_room.base.errors import RoomError


class Run:
    borrows: ClassVar[type[Hooked]]
    prints: ClassVar[type[Stream]]

    def __init__(self, setup: LaunchSetup) -> None:
        self.setup = setup
        self.stream = self.prints()
        self.hooks_heard: set[str] = set()
        self.profile = self.borrows(self.borrowed_seat())

    def borrowed_seat(self) -> LaunchSetup:
        return self.setup

    async def prepare(self) -> Launch:
        """The prompt goes to standard input. Raises RoomError if our hooks would not run."""
        raise NotImplementedError

    def input(self, prompt: str) -> str:
        """The prompt, with no `@path` that would attach a file past the rules."""
        return prompt


class ClaudeRun(Run):
    borrows, prints = Claude, ClaudeStream

    async def prepare(self) -> Launch:
        launch = await self.profile.prepare()
        argv = list(launch.argv)
        plugin = argv.index(str(self.setup.files / "plugin"))
        del argv[plugin - 1 : plugin + 1]  # It would wait for messages that never come.
        argv += ["-p", "--output-format", "stream-json", "--verbose", "--strict-mcp-config"]
        argv += [f"--add-dir={folder}" for folder in self.setup.readable]
        return Launch(argv, launch.env)

    def input(self, prompt: str) -> str:
        return claude.inert_mentions(prompt)


class CodexRun(Run):
    borrows, prints = Codex, CodexStream

    def borrowed_seat(self) -> LaunchSetup:
        return replace(self.setup, session=None)  # Here `resume` has to follow `exec`.

    async def prepare(self) -> Launch:
        launch = await self.profile.prepare()
        argv, session = list(launch.argv), self.setup.session
        if isinstance(self.profile, Codex) and self.profile.problem:
            raise RoomError(f"The room's rules need its hooks, but {self.profile.problem}")
        argv += ["exec", "--json", "--skip-git-repo-check"]
        return Launch([*argv, *(["resume", session] if session else []), "-"], launch.env)


class GeminiRun(Run):
    borrows, prints = Gemini, GeminiStream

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
        return gemini.inert_mentions(prompt)


RUNS: dict[str, type[Run]] = {"claude": ClaudeRun, "codex": CodexRun, "gemini": GeminiRun}
