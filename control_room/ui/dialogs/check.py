"""Shows how an agent's check stands, and its output as it comes."""

from __future__ import annotations

import asyncio

from control_room.actions.subjects.worktrees import ShowCheck, Verify
from control_room.base.text import clean
from control_room.model.events import BranchChanged, CheckPrinted
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.reader import Reader
from control_room.ui.lines import Line, Span, paragraphs
from control_room.ui.states import CHECK_STYLES


async def show_check(ui: ScreenContext, agent: str, since: float = 0) -> None:
    """Show and follow the output of the latest check that started after a time."""

    async def rows(width: int) -> list[Line]:
        result = await ui.do(ShowCheck(agent))
        if result is None or result.started < since:
            return [[Span("The check has not started.", "muted")]]
        text = clean(result.output).rstrip().expandtabs()
        output = await asyncio.to_thread(paragraphs, text, width)
        return [*output, [], *paragraphs(result.describe(), width, CHECK_STYLES[result.status])]

    def follows(event: object) -> bool:
        return isinstance(event, BranchChanged | CheckPrinted) and event.agent == agent

    await Reader(ui, f"{agent}'s check", rows, follows=follows, from_end=True).open()


async def run_check(ui: ScreenContext, agent: str) -> None:
    """Show the check's output. Start it first, unless it runs or its result still holds."""
    result = await ui.do(ShowCheck(agent))
    is_running = result is not None and result.status == "running"
    if not is_running and ui.room.check_status(agent) in (None, "stale"):
        ui.ask_for(Verify(agent))
    if ui.room.settings.worktrees.check:
        await show_check(ui, agent)
