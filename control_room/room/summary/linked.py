"""Gets the linked rooms' parts of the summary, and never waits long for a slow room."""

from __future__ import annotations

import asyncio
import logging
import time
from dataclasses import dataclass, field

from msgspec.structs import replace

from control_room.actions.subjects.links import ReportAgents
from control_room.base.background import Tasks
from control_room.base.errors import RoomError
from control_room.model import AgentSummary
from control_room.model.events import Events, LinkedAgentsChanged
from control_room.model.summary import AgentReport
from control_room.room.linking import imported
from control_room.room.linking.linked_rooms import LinkedRooms
from control_room.room.linking.links import Links
from control_room.room.linking.room_view import RoomView

log = logging.getLogger(__name__)
_PATIENCE = 5.0


@dataclass
class LinkedReports:
    links: Links
    rooms: LinkedRooms
    events: Events
    tasks: Tasks
    _asking: dict[tuple[RoomView, float], asyncio.Task[None]] = field(default_factory=dict)
    _answers: dict[RoomView, tuple[float, list[AgentReport]]] = field(default_factory=dict)
    """Each room's latest reports, with the moment from which they count."""

    async def reports(self, since: float, git_age: float | None) -> list[AgentReport]:
        """Return a report for each linked agent. With no `git_age`, no room is asked."""
        views = self.rooms.in_order()
        self._answers = {view: self._answers[view] for view in views if view in self._answers}
        if git_age is not None:
            asking = [self._ask_once(view, since, git_age) for view in views if not view.stale]
            if asking:
                await asyncio.wait(asking, timeout=_PATIENCE)
        return [report for view in views for report in self._known(view, since)]

    def _ask_once(self, view: RoomView, since: float, git_age: float) -> asyncio.Task[None]:
        key = view, since
        if key not in self._asking:
            self._asking[key] = self.tasks.start(self._ask(view, since, git_age))
            self._asking[key].add_done_callback(lambda _: self._asking.pop(key))
        return self._asking[key]

    async def _ask(self, view: RoomView, since: float, git_age: float) -> None:
        try:
            action = ReportAgents(time.time() - since, git_age)
            found = (await self.links.call(view.room, action, "summary"))[: 2 * len(view.agents)]
            self._answers[view] = since, [imported.report(one, view.room) for one in found]
        except (RoomError, ArithmeticError) as error:
            log.warning("The summary lacks the figures of %s: %s", view.room, error)
        else:
            self.events.emit(LinkedAgentsChanged(view.room))

    def _known(self, view: RoomView, since: float) -> list[AgentReport]:
        """Return the agents as they stand now, with their figures if those have come."""
        counted_from, answered = self._answers.get(view, (None, []))
        known = {report.agent: report for report in answered if counted_from == since}
        current = [_updated(known.pop(agent.name, None), agent) for agent in view.agents]
        return [*current, *known.values()]


def _updated(report: AgentReport | None, agent: AgentSummary) -> AgentReport:
    if report and report.activity == agent.activity:
        return report
    report = report or AgentReport(
        agent=agent.name,
        state=agent.state,
        task=None,
        last_words=None,
        commits=None,
        check=None,
        tokens=None,
        dollars=None,
        activity=agent.activity,
        detail="",
        waits_for=(),
        state_seconds=None,
        task_id=None,
        work=None,
        waited_seconds=0,
        unpriced=0,
        context=None,
    )
    return replace(
        report,
        state=agent.state,
        activity=agent.activity,
        detail=agent.detail,
        waits_for=agent.waits_for,
        state_seconds=None,
    )
