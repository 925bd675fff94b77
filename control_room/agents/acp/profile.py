"""Drives an ACP agent. Its process starts with the first message, and stays between turns."""

from __future__ import annotations

import asyncio
import contextlib

from control_room.agents.acp import calls
from control_room.agents.acp.approvals import CANCELLED, Approvals
from control_room.agents.acp.errors import AgentGone, AgentRefusal
from control_room.agents.acp.fields import number, part, text
from control_room.agents.acp.process import AgentProcess
from control_room.agents.acp.session import Session
from control_room.agents.acp.updates import Updates, tokens_in
from control_room.agents.headless import display
from control_room.agents.headless.turns import Outcome, TurnByTurn
from control_room.agents.limits import is_refusal
from control_room.agents.profile import Launch, LaunchSetup
from control_room.base.errors import RoomError
from control_room.base.text import excerpt
from control_room.model import Json
from control_room.model.spending import ContextUse, Tokens
from control_room.terminal.child import locate

_CANCELS_WITHIN = 5.0
_INPUT_WITHIN = 2.0
_MOST_PROMPTS = 10
"""The prompts of one turn: its message, and then notes about calls that were refused."""
_FAILURES = {
    "max_tokens": "The model reached its limit of tokens.",
    "max_turn_requests": "The agent reached its limit of model requests for one turn.",
    "refusal": "The model refused to go on.",
}


class Acp(TurnByTurn):
    """Sends each message as a prompt, shows the agent's updates, and answers its requests."""

    def __init__(self, setup: LaunchSetup) -> None:
        super().__init__(setup)
        self._process = AgentProcess(setup, self.command(), self)
        self._approvals = Approvals(setup)
        self._updates: Updates | None = None
        """Exists while a prompt is open. So the history that a resume replays is not shown."""
        self._update_came = asyncio.Event()
        self._cancelling = False
        self._cost: float | None = None
        """The dollars that the agent last gave for the whole conversation."""

    # Life

    async def prepare(self) -> Launch:
        setup = self.setup
        await asyncio.to_thread(locate, self.command()[0], dict(setup.env), setup.cwd)
        return Launch(self.command())

    async def start(self, argv: list[str], env: dict[str, str]) -> None:
        self._process.argv, self._process.env = argv, env
        await super().start(argv, env)

    def close(self) -> None:
        super().close()
        self._updates = None
        self._approvals.withdraw()
        self._process.abandon()

    def edit_note(self, tool: str) -> str | None:
        return (
            "An ACP agent takes only a yes or a no. It is told a reason or an edit once it stops."
        )

    # A turn

    async def carry_out(self, prompt: str, early_end: asyncio.Future[Outcome]) -> Outcome:
        self._approvals, self._cancelling = Approvals(self.setup), False
        try:
            session = await self._session_for(prompt, early_end)
            outcome = await self._converse(session, prompt, early_end) if session else None
        except (AgentRefusal, AgentGone) as error:
            outcome = "error", await self._process.explain(error)
            if isinstance(error, AgentRefusal) and error.needs_login:
                await self._process.stop()  # A new process reads the new login.
            elif is_refusal(str(error)):
                self.limit.refused(str(error))
        if self.setup.settings.mode == "multi-threaded":
            await self._process.stop()
        return early_end.result() if early_end.done() or outcome is None else outcome

    async def _session_for(self, prompt: str, early_end: asyncio.Future[Outcome]) -> Session | None:
        """Return the turn's conversation, or None if the turn ended first.

        If none opens, the prompt's messages fail, since no model has read them.
        """
        host, process = self.setup.host, self._process
        wanted = host.session
        if process.session and process.session.id == wanted:
            return process.session
        self._cost = None
        starting = self.tasks.start(self._start(wanted))
        await asyncio.wait([starting, early_end], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
        starting.cancel()
        await asyncio.wait([starting])
        result = early_end.result()[1] if starting.cancelled() else starting.result()
        if isinstance(result, str):
            await process.stop()
            host.refused(prompt, result)
            if starting.cancelled():
                return None
            raise RoomError(result)
        if not result.resumed:
            self._cost = 0.0
            if wanted:
                self.forget_session()
        return result

    async def _start(self, wanted: str | None) -> Session | str:
        """Return the conversation in a new process, or else why there is none."""
        try:
            return await self._process.start(wanted)
        except (AgentRefusal, AgentGone) as error:
            return await self._process.explain(error)
        except RoomError as error:
            return str(error)
        except OSError as error:
            return f"Cannot run {self.command()[0]}: {error}."

    async def _converse(
        self, session: Session, prompt: str, early_end: asyncio.Future[Outcome]
    ) -> Outcome | None:
        """Send the prompt, and then any notes about refused calls. None means an early end."""
        replies: list[str] = []
        texts = [prompt] if session.has_instructions else [self.setup.instructions, prompt]
        for left in reversed(range(_MOST_PROMPTS)):
            if early_end.done():
                return None
            session.has_instructions = True
            self.tell([{"kind": "init", "sessionId": session.id}] if not replies else [])
            stop, reply = await self._prompt(session, texts, early_end)
            replies.append(reply.strip())
            if stop == "cancelled":
                return "interrupted", "The agent cancelled this turn."
            if stop != "end_turn":
                why = _FAILURES.get(stop, f"The agent stopped for the reason {excerpt(stop)!r}.")
                return "error", "\n\n".join(filter(None, [*replies, why]))
            if not (notes := self._approvals.take_notes()):
                break
            if not left:
                return (
                    "error",
                    f"The turn was stopped after {_MOST_PROMPTS} rounds of refused calls.",
                )
            self.show(display.prompt(notes))
            texts = [notes]
        return "ok", "\n\n".join(filter(None, replies))

    async def _prompt(
        self, session: Session, texts: list[str], early_end: asyncio.Future[Outcome]
    ) -> tuple[str, str]:
        """Send one prompt, charge for it, and return why the agent stopped and its last text."""
        updates = self._updates = Updates()
        answer: Json = {}
        cost_before = self._cost
        asking = asyncio.create_task(session.prompt(*texts))
        try:
            await asyncio.wait([asking, early_end], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
            if not asking.done():
                await self._cancel(session, asking)
        except asyncio.CancelledError:
            asking.cancel()
            raise
        self._updates = None
        self._approvals.withdraw()
        self.tell(updates.end())
        try:
            answer = await asking
        finally:
            await self._charge(part(answer, "usage"), cost_before)
        return text(answer, "stopReason"), updates.reply

    async def _cancel(self, session: Session, asking: asyncio.Task[Json]) -> None:
        """Ask the agent to stop, and end its process if it does not."""
        self._cancelling = True
        await session.cancel()
        self._approvals.withdraw()
        await asyncio.wait([asking], timeout=_CANCELS_WITHIN)
        if not asking.done():
            self.pane.show("The agent did not stop, so its process was ended.", display.WARNING)
            await self._process.stop()

    async def _charge(self, usage: Json, cost_before: float | None) -> None:
        known = self._cost is not None and cost_before is not None
        dollars = (self._cost or 0) - (cost_before or 0) if known else None
        tokens = tokens_in(usage)
        if self._process.name == calls.GEMINI:  # Its output and its total both leave out thinking.
            tokens += Tokens(output=int(number(usage, "thoughtTokens")))
        meter = self.setup.host.meter
        meter.price_as(self.setup.settings)
        await meter.close_run(tokens, dollars, resumed=False)

    # What the agent sends

    def updated(self, update: Json) -> None:
        if update.get("sessionUpdate") == "usage_update":
            self._note_usage(update)
        elif self._updates:
            self._updates.read(update)
            self._pass_on(self._updates.flush())
            self._update_came.set()

    async def decide(self, request: Json) -> Json:
        updates, asked = self._updates, part(request, "toolCall")
        id = text(asked, "toolCallId")
        if updates and self._process.name == calls.OPENCODE:
            await self._wait_for_input(updates, id)
        if updates is None or updates is not self._updates or self._cancelling:
            return CANCELLED
        call = calls.merged(updates.calls.get(id, {}), asked)
        updates.announce(call)
        self._pass_on(updates.flush())
        return await self._approvals.answer(request, call, self._process.name)

    def printed(self, line: str) -> None:
        self.pane.show(f"Not an ACP message: {excerpt(line, 200)}", display.FAINT)

    def lines_for(self, event: Json) -> display.Shown:
        return [] if event["kind"] == "text" else display.event(event)  # Its fragments were shown.

    async def _wait_for_input(self, updates: Updates, id: str) -> None:
        """Wait for the update with a call's whole input, which OpenCode may send after it asks."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_INPUT_WITHIN):
                while updates.calls.get(id, {}).get("status") == "pending":
                    self._update_came.clear()
                    await self._update_came.wait()

    def _pass_on(self, events: list[Json]) -> None:
        for event in events:
            if event["kind"] == "fragment":
                in_line = self.pane.cursor[0] > 0
                self.pane.show_more(
                    display.fragment(event["text"], starts=event["starts"], in_line=in_line)
                )
            else:
                self.tell([event])

    def _note_usage(self, update: Json) -> None:
        session, cost = self._process.session, part(update, "cost")
        self.setup.host.meter.context = ContextUse(
            tokens=int(number(update, "used")),
            window=int(number(update, "size")) or None,
            model=(session.model or None) if session else None,
        )
        if cost.get("currency") == "USD":
            self._cost = number(cost, "amount")
