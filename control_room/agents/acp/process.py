"""Starts and stops an ACP agent's process, and explains why it failed."""

from __future__ import annotations

import asyncio
import shlex
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from control_room.agents.acp.errors import AgentGone, AgentRefusal
from control_room.agents.acp.fields import objects, part, text
from control_room.agents.acp.session import Session
from control_room.agents.headless.retries import exit_reason
from control_room.agents.opencode import over_acp
from control_room.agents.profile import LaunchSetup
from control_room.base.errors import RoomError
from control_room.base.text import excerpt
from control_room.config.settings import INHERIT
from control_room.model import Json
from control_room.terminal.piped import Piped

if TYPE_CHECKING:
    from control_room.agents.acp.connection import AgentConnection, Listener

GREETS_WITHIN = 60
_EXITS_WITHIN = 2.0


class AgentProcess:
    """Holds the agent's process, if one runs, and the conversation that is open in it."""

    def __init__(self, setup: LaunchSetup, command: list[str], listener: Listener) -> None:
        self.argv = command
        """The command line, which may run a worktree's set-up first."""
        self.env: dict[str, str] = {}
        self._setup = setup
        self._command = command
        self._listener = listener
        self._greeting: Json = {}
        self._job: Piped | None = None
        self._connection: AgentConnection | None = None
        self._session: Session | None = None
        self._cleaning: asyncio.Task[None] | None = None

    @property
    def name(self) -> str:
        """Return the name that the agent gave for itself."""
        return text(part(self._greeting, "agentInfo"), "name")

    @property
    def session(self) -> Session | None:
        """Return the conversation that can take a prompt now, or None."""
        return self._session if self._connection and self._connection.is_open else None

    async def start(self, wanted: str | None) -> Session:
        """Start a new process, and return the `wanted` conversation or else a new one."""
        await self.stop()
        setup, settings = self._setup, self._setup.settings
        module = await asyncio.to_thread(import_module, f"{__package__}.connection")
        env = self.env | over_acp.variables(self.env)
        self._job = job = await setup.pane.run(self.argv, env, setup.cwd, None)
        connection = module.AgentConnection(job, await job.open_input(), self._listener)
        self._connection = connection
        self._cleaning = asyncio.create_task(self._end_children(job))
        await self._greet(connection)
        session = await Session.open(connection, self._greeting, replace(setup, env=env), wanted)
        if settings.model:
            await session.choose("model", settings.model, "model")
        if settings.permission_mode not in (None, INHERIT):
            await session.choose("mode", str(settings.permission_mode), "permission_mode")
        self._session = session
        return session

    async def stop(self) -> None:
        """End the process and all that it started."""
        connection, self._connection, self._session = self._connection, None, None
        if self._cleaning:
            self._cleaning.cancel()
        if connection:
            await connection.close()
        await self._setup.pane.stop()

    def abandon(self) -> None:
        """Stop listening to the process, which the pane's owner is about to end."""
        if self._cleaning:
            self._cleaning.cancel()
        if self._connection:
            self._cleaning = asyncio.create_task(self._connection.close())

    async def explain(self, error: AgentRefusal | AgentGone) -> str:
        """Return why a request failed, with the fix if there is one. A lost process is ended."""
        if isinstance(error, AgentGone):
            return await self._explain_exit()
        if not error.needs_login:
            return f"{self._shown} failed: {error}"
        ways = [text(way, "description") for way in objects(self._greeting, "authMethods")]
        return (
            f"{self._shown} needs a login: {error}\nLog in with that program in a terminal of "
            f"your own, and send the message again. {excerpt('; '.join(filter(None, ways)), 300)}"
        ).rstrip()

    @property
    def _shown(self) -> str:
        given = self._setup.settings.command
        return f"`{excerpt(given if isinstance(given, str) else shlex.join(self._command), 120)}`"

    async def _greet(self, connection: AgentConnection) -> None:
        sets_up = self.argv != self._command  # That may take any time.
        try:
            async with asyncio.timeout(None if sets_up else GREETS_WITHIN):
                self._greeting = await connection.initialize()
            return
        except TimeoutError:
            why = f"It gave no answer in {GREETS_WITHIN} s."
        except AgentGone:
            why = await self._explain_exit()
        except AgentRefusal as error:
            if error.needs_login:
                raise
            why = f"It answered: {error}."
        raise RoomError(
            f"{self._shown} did not start as an ACP agent. Check that the `command` has the "
            f"program's flag for that, as in [gemini, --acp].\n{why}"
        )

    async def _explain_exit(self) -> str:
        assert self._job
        exited, _ = await asyncio.wait([self._job.finished], timeout=_EXITS_WITHIN)
        await self.stop()
        if not exited:
            return f"{self._shown} stopped sending ACP messages, so it was ended."
        return exit_reason(self._shown, self._job.finished.result(), self._job.stderr_tail)

    async def _end_children(self, job: Piped) -> None:
        """End what a process leaves behind when it exits. That may be holding its output open."""
        await asyncio.wait([job.finished])
        await self._setup.pane.stop()
