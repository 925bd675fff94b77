"""Lays a summary out as rows. It gives up detail before it makes the person scroll."""

from __future__ import annotations

from control_room.model.summary import AgentReport, Summary, cost_of, gist, length_of
from control_room.ui.lines import (
    Line,
    Span,
    cut,
    flow,
    length,
    one_line,
    paragraphs,
    restyle,
    spread,
    wrap,
)
from control_room.ui.states import STATE_LABELS, TASK_MARKS

_INDENT = [Span("  ")]
_FORMS = ((3, 3, 1, 10), (2, 1, 1, 6), (2, 1, 0, 5), (1, 1, 0, 4))
"""The rows for an inbox item, for last words and between parts, and how many items show."""


def summary_rows(summary: Summary, width: int, height: int) -> list[Line]:
    """Return the roomiest form that fits the height, or else the tightest."""
    for item_rows, word_rows, gap, most_items in _FORMS:
        blocks = [
            _inbox(summary, width, item_rows, most_items),
            *(_agent(report, width, word_rows) for report in summary.agents),
            _shared_work(summary),
            _tasks(summary, width),
            paragraphs(summary.spending, width, "muted") if summary.spending else [],
        ]
        spacing: list[Line] = [[] for _ in range(gap)]
        rows = [row for block in blocks if block for row in (*spacing, *block)][gap:]
        if len(rows) <= height:
            break
    return rows


def _at_most(rows: list[Line], most: int, width: int) -> list[Line]:
    if len(rows) <= most:
        return rows
    return [*rows[: most - 1], cut([*rows[most - 1], Span("…", "muted")], width)]


def _inbox(summary: Summary, width: int, text_rows: int, most: int) -> list[Line]:
    style = "warning bold" if summary.inbox_size else "success"
    rows = [[Span(summary.inbox_heading, style)]]
    if summary.inbox_size == most + 1:
        most += 1  # The last item takes the row that would say "and 1 more".
    for item in summary.needs_you[:most]:
        line = [Span(f"{item.symbol} ", "warning"), Span(one_line(item.heading), "bold")]
        # A wrapped row may lose the length of a word.
        space = text_rows * (width - 2) - (text_rows - 1) * 10 - length(line)
        line.append(Span(f": {one_line(gist(item, max(20, space)))}"))
        rows += _at_most(wrap(line, width, (), _INDENT), text_rows, width)
    if summary.inbox_size > most:
        rows.append([Span(f"  and {summary.inbox_size - most:,} more", "warning")])
    return [restyle(row, action="approvals") for row in rows]


def _agent(report: AgentReport, width: int, text_rows: int) -> list[Line]:
    label = STATE_LABELS.get(report.activity, TASK_MARKS["waiting"])
    head = [Span(f"{label.symbol} ", label.style), Span(report.agent, "bold")]
    head.append(Span(f"  {one_line(report.doing, 80)}", label.style))
    if report.state_seconds is not None:
        head.append(Span(f", {length_of(report.state_seconds)}", "muted"))
        head = restyle(head, action=f"agent:{report.agent}")
    if report.task:
        head.append(Span(f"  {one_line(report.task)}", "accent"))
    rows = [spread(head, [Span(f" {report.cost}")], width)]
    if report.last_words:
        words = [Span(f"“{one_line(report.last_words, 600)}”")]
        rows += _at_most(wrap(words, width, _INDENT, _INDENT), text_rows, width)
    facts = [[Span(one_line(fact), "muted")] for fact in report.facts()]
    return rows + [[*_INDENT, *row] for row in flow(facts, width - 2, " · ")]


def _shared_work(summary: Summary) -> list[Line]:
    if summary.shared_work is None:
        return []
    return [[Span("Shared folder", "bold"), Span(f"  {one_line(summary.shared_work.describe())}")]]


def _tasks(summary: Summary, width: int) -> list[Line]:
    if not summary.tasks:
        return []
    rows = [[Span(summary.tasks_heading, "bold")]]
    for task in summary.tasks:
        line = [Span(f"  {task.status:8}", TASK_MARKS[task.status].style)]
        line.append(Span(one_line(f"#{task.id} {task.title}")))
        owner = [Span(f"  {task.owner or ''}", "muted")]
        cost = [Span(f" {cost_of(task.spent)}")]
        rows.append(spread([*cut(line, width - length(owner + cost)), *owner], cost, width))
    return rows
