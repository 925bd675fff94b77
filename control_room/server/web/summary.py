"""Words a summary for the web page."""

from __future__ import annotations

from control_room.base.text import excerpt
from control_room.model import Json
from control_room.model.links import split_room
from control_room.model.summary import AgentReport, Summary, cost_of, gist


def summary_json(summary: Summary) -> Json:
    """Return the texts that the page's Summary view shows."""
    shared = summary.shared_work
    return {
        "period": summary.period,
        "inbox": summary.inbox_heading,
        "items": [
            {"heading": f"{item.symbol} {item.heading}", "text": gist(item, 200)}
            for item in summary.needs_you
        ],
        "agents": [_agent(report) for report in summary.agents],
        "shared": f"Shared folder: {shared.describe()}" if shared else "",
        "board": summary.tasks_heading,
        "tasks": [
            {
                "label": f"#{task.id} {excerpt(task.title, 120)}",
                "facts": [task.status, task.owner, cost_of(task.spent)],
            }
            for task in summary.tasks
        ],
        "spending": summary.spending,
    }


def _agent(report: AgentReport) -> Json:
    return {
        "name": report.agent,
        "linked": split_room(report.agent)[1] is not None,
        "standing": report.standing,
        "needsYou": report.activity in ("asking", "blocked"),
        "task": excerpt(report.task or "", 120),
        "words": excerpt(report.last_words or "", 400),
        "facts": [*report.facts(), report.cost],
    }
