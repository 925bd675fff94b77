"""Drives a headless agent. A turn is one run of its CLI, or a few if the first ones fail."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from control_room.agents.headless import display, retries
from control_room.agents.headless.environment import allowed
from control_room.agents.headless.run import Run, run_class
from control_room.agents.headless.turns import Outcome, TurnByTurn
from control_room.agents.limits import is_refusal
from control_room.agents.profile import Launch, LaunchSetup
from control_room.base.errors import RoomError
from control_room.base.paths import private_folder
from control_room.model import Json
from control_room.terminal.child import locate
from control_room.terminal.piped import Piped

_LAST_LINES_WITHIN = 2.0


class Headless(TurnByTurn):
    """Starts a run for each message, and shows its progress in a read-only pane."""

    def __init__(self, setup: LaunchSetup) -> None:
        super().__init__(setup)
        self._run_class = run_class(str(setup.settings.cli))
        self._env: dict[str, str] = {}
        self._wrapper: list[str] = []
        """The words that go before each run's command line, to set up a worktree once."""
        self._run: Run | None = None

    # Life

    async def prepare(self) -> Launch:
        setup = self.setup

        def work() -> None:
            if not setup.settings.cwd:
                private_folder(setup.cwd)
            for folder in setup.readable:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            locate(self.command()[0], dict(setup.env), setup.cwd)
            self._env = allowed(str(setup.settings.cli), setup.env)

        await asyncio.to_thread(work)
        return Launch([])

    def inherited(self, env: Mapping[str, str]) -> Mapping[str, str]:
        return self._env

    async def start(self, argv: list[str], env: dict[str, str]) -> None:
        self._wrapper, self._env = argv, env
        await super().start(argv, env)

    def close(self) -> None:
        super().close()
        self._run = None

    # A turn

    async def carry_out(self, prompt: str, early_end: asyncio.Future[Outcome]) -> Outcome:
        host = self.setup.host
        session = host.session
        waits = 0
        while not early_end.done():
            run = self._run_class(replace(self.setup, session=session, env=self._env))
            reason = await self._perform(run, prompt, early_end)
            if run.stream.succeeded and run.was_refused():
                why = run.profile.describe_refusal(run.refusal_reason())
                host.refused(prompt, why)
                return "error", why
            if run.stream.succeeded:
                return "ok", run.stream.reply
            if early_end.done():
                break
            gone = bool(session) and run.profile.says_session_gone(reason)
            then = retries.after_failure(reason, acted=run.stream.acted, gone=gone, waits=waits)
            if then.step == "give up":
                if is_refusal(reason):
                    self.limit.refused(reason)
                return "error", then.reason
            if then.step == "start afresh":
                session = None
                self.forget_session()
            else:
                waits += 1
                self.show(display.event({"kind": "error", "error": reason}))
                self.pane.show(f"Trying again in {then.wait:g}s.", display.WARNING)
                await asyncio.wait([early_end], timeout=then.wait)
        return early_end.result()

    # A run

    async def _perform(self, run: Run, prompt: str, early_end: asyncio.Future[Outcome]) -> str:
        """Carry out one run, end all that it started, and return why it failed, if it did."""
        try:
            launch = await run.prepare()
            if early_end.done():
                return ""
            self._run = run
            env = self._env | launch.env
            argv = [*self._wrapper, *launch.argv]
            job = await self.pane.run(argv, env, self.setup.cwd, run.input(prompt))
            following = self.tasks.start(self._follow(job, run))
            await asyncio.wait([job.finished, early_end], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
            await self.pane.stop()
            await asyncio.wait([following], timeout=_LAST_LINES_WITHIN)
            following.cancel()
            status = await asyncio.shield(job.finished)
        finally:
            self._run = None
            run.profile.withdraw(lambda _: True)
            run.profile.close()
        self.tell(run.stream.end())
        meter, stream = self.setup.host.meter, run.stream
        meter.price_as(self.setup.settings)
        await meter.close_run(stream.tokens, stream.cost_so_far, resumed=bool(run.setup.session))
        if run.stream.succeeded and not run.profile.hooked:
            run.profile.warn_hooks_missing(
                "Look for a setting that turns hooks off.", headless=True
            )
        return run.stream.error or retries.exit_reason(run.profile.title, status, job.stderr_tail)

    async def _follow(self, job: Piped, run: Run) -> None:
        async for line in job.lines():
            self.tell(run.stream.feed(line))
            self.setup.host.meter.wake()

    # Hooks

    async def hook(self, event: Json) -> Json:
        if (run := self._run) is None:  # An empty answer would let a tool run unchecked.
            raise RoomError(f"{self.setup.name} has no turn open.")
        name = event.get("hook_event_name")
        run.hooks_heard.add(str(name))
        run.stream.acted |= name == run.profile.before_tool
        if name in run.profile.tool_hooks:
            answer = await run.profile.hook(event)
            self.tell(run.stream.answered(event, answer))
            return answer
        await run.profile.record_hook(event)
        return {}

    def edit_note(self, tool: str) -> str | None:
        return self._run.profile.edit_note(tool) if self._run else None
