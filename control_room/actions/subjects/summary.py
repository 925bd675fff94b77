"""Defines the actions that return the summary."""

from __future__ import annotations

from control_room.actions.action import Action, How, Row
from control_room.model.summary import Summary


class Summarize(Action[Summary]):
    """Show what needs you, and what each agent has done since you left."""

    since: str | None = None
    """How far back to go instead, such as `1h`."""

    def report(self, result: Summary, how: How) -> str:
        return result.as_text()


class ViewSummary(Action[Summary]):
    """Return the summary for a page that stays open, whose figures from git may lag a little."""

    since: float | None = None
    """The moment from which to count, in seconds since 1970."""
    asks_git: bool = True


ROWS = (
    Row("summary", Summarize, about="nobody", cli="summary", telegram="summary"),
    Row("summary_view", ViewSummary),
)
