"""Drives a headless agent. A turn is one run of its CLI, or a few if the first ones fail.

It is idle whenever no turn is open and no limit holds its mail. Taking a message is the receipt.
"""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Mapping
from dataclasses import replace

from control_room.agents.headless import display, retries
from control_room.agents.headless.environment import allowed
from control_room.agents.headless.run import Run, run_class
from control_room.agents.limits import Limit, is_refusal
from control_room.agents.profile import WORKING, Ending, Launch, LaunchSetup, Profile
from control_room.agents.status import AgentStatus
from control_room.base.background import Tasks, Wakeup
from control_room.base.durations import seconds
from control_room.base.errors import RoomError
from control_room.base.paths import private_folder
from control_room.model import Json
from control_room.model.turns import Usage
from control_room.terminal.child import locate
from control_room.terminal.piped import Piped

log = logging.getLogger(__name__)
Outcome = tuple[Ending, str]

_CANCEL_KEYS = (b"\x1b", b"\x03")
_LAST_LINES_WITHIN = 2.0


class Headless(Profile):
    """Starts a run for each message, and shows its progress in a read-only pane."""

    reports_text = True

    def __init__(self, setup: LaunchSetup) -> None:
        super().__init__(setup)
        self._run_class = run_class(str(setup.settings.cli))
        self._env: dict[str, str] = {}
        self._tasks = Tasks()
        self._run: Run | None = None
        self._early_end: asyncio.Future[Outcome] | None = None
        """Exists while a turn is open, and gets a result if that turn has to end early."""
        self._blocked = False
        self._clock = Wakeup()
        self._limit = Limit(setup)

    @property
    def holds_turn(self) -> bool:
        return True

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
        self._env = env
        self.pane.on_keys = self._pressed
        self.pane.emulator.feed(b"\x1b[?25l")
        self.pane.show(f"Headless, {self.setup.settings.mode}. This pane is read-only.", "0;2")
        self.pane.show("Esc or Ctrl+C cancels a turn.", "0;2")

    def close(self) -> None:
        self._tasks.cancel()
        self._limit.lift()
        if self._early_end:
            self._tell([{"kind": "error", "error": "The agent was stopped during this turn."}])
        self._run = self._early_end = None

    def read(self) -> AgentStatus:
        return WORKING if self._early_end else self._limit.apply_to(AgentStatus("idle"))

    def observe(self, status: AgentStatus) -> None:
        self._blocked = status.state == "blocked"
        self._clock.wake()
        self._limit.lift_if_due()

    def interrupt(self) -> None:
        self.cancel()

    def cancel(self) -> bool:
        """Stop the open turn. Return False if there was none."""
        self._stop_with(("interrupted", "The operator cancelled this turn."))
        return self._early_end is not None

    def _pressed(self, keys: bytes) -> None:
        if keys in _CANCEL_KEYS:
            self.cancel()
        else:
            self._limit.lift()
            self._limit.skip_pause()
            self.setup.changed()

    def _stop_with(self, outcome: Outcome) -> None:
        if self._early_end and not self._early_end.done():
            self._early_end.set_result(outcome)

    # A turn

    async def hand_over(self, text: str) -> None:
        self._early_end = asyncio.get_running_loop().create_future()
        self.setup.host.prompted(text)
        self._show(display.prompt(text))
        self._tasks.start(self._turn(text, self._early_end))
        self.setup.changed()

    async def _turn(self, prompt: str, early_end: asyncio.Future[Outcome]) -> None:
        await self.setup.host.checkpoint_taken()
        timer = self._tasks.start(self._enforce_timeout())
        try:
            status, text = await self._try(prompt, early_end)
        except RoomError as error:
            status, text = "error", str(error)
        except OSError as error:
            status, text = "error", f"Cannot run {self.command()[0]}: {error}."
        except Exception as error:  # An open turn would keep its queue waiting for ever.
            log.exception("A headless turn failed")
            await self.pane.stop()
            status, text = "error", f"The room failed ({error!r}). Its log has the details."
        timer.cancel()
        usage = await self.setup.host.meter.take()
        self._early_end = None

        async def measure() -> Usage | None:
            return usage

        ok = status == "ok"
        self._tell([{"kind": "done", "reply": text} if ok else {"kind": "error", "error": text}])
        self.setup.host.turn_ended(status, text, measure)
        self.setup.changed()

    async def _try(self, prompt: str, early_end: asyncio.Future[Outcome]) -> Outcome:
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
                    self._limit.refused(reason)
                return "error", then.reason
            if then.step == "start afresh":
                text = (
                    f"{self.setup.name}'s conversation could not be resumed, so it starts afresh."
                )
                session = None
                host.keep_session(None)
                host.warn("session", text)
                self.pane.show(text, display.WARNING)
            else:
                waits += 1
                self._show(display.event({"kind": "error", "error": reason}))
                self.pane.show(f"Trying again in {then.wait:g}s.", display.WARNING)
                await asyncio.wait([early_end], timeout=then.wait)
        return early_end.result()

    async def _enforce_timeout(self) -> None:
        """Stop the turn at its `timeout`. Time spent waiting for the operator does not count."""
        limit = self.setup.settings.timeout
        left = seconds(limit)
        while left > 0:
            since, blocked = time.monotonic(), self._blocked
            await self._clock.wait(None if blocked else left)
            left -= 0 if blocked else time.monotonic() - since
        advice = f"To allow more, raise {self.setup.name}'s `timeout` in the room's file."
        self._stop_with(("error", f"The turn was stopped after {limit}. {advice}"))

    # A run

    async def _perform(self, run: Run, prompt: str, early_end: asyncio.Future[Outcome]) -> str:
        """Carry out one run, end all that it started, and return why it failed, if it did."""
        try:
            launch = await run.prepare()
            if early_end.done():
                return ""
            self._run = run
            env = self._env | launch.env
            job = await self.pane.run(launch.argv, env, self.setup.cwd, run.input(prompt))
            following = self._tasks.start(self._follow(job, run))
            await asyncio.wait([job.finished, early_end], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
            await self.pane.stop()
            await asyncio.wait([following], timeout=_LAST_LINES_WITHIN)
            following.cancel()
            status = await asyncio.shield(job.finished)
        finally:
            self._run = None
            run.profile.withdraw(lambda _: True)
            run.profile.close()
        self._tell(run.stream.end())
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
            self._tell(run.stream.feed(line))
            self.setup.host.meter.wake()

    def _tell(self, events: list[Json]) -> None:
        host = self.setup.host
        for event in events:
            if event["kind"] == "init":
                host.keep_session(event["sessionId"])
            elif event["kind"] == "text":
                host.said(event["text"])
            self._show(display.event(event))
            host.turn_event(event)

    def _show(self, shown: display.Shown) -> None:
        for text, sgr in shown:
            self.pane.show(text, sgr)

    # Hooks

    async def hook(self, event: Json) -> Json:
        if (run := self._run) is None:  # An empty answer would let a tool run unchecked.
            raise RoomError(f"{self.setup.name} has no turn open.")
        name = event.get("hook_event_name")
        run.hooks_heard.add(str(name))
        run.stream.acted |= name == run.profile.before_tool
        if name in run.profile.tool_hooks:
            answer = await run.profile.hook(event)
            self._tell(run.stream.answered(event, answer))
            return answer
        await run.profile.record_hook(event)
        return {}

    def edit_note(self, tool: str) -> str | None:
        return self._run.profile.edit_note(tool) if self._run else None
