"""Gives each state a symbol and a word, so that colour is optional."""

from __future__ import annotations

from typing import NamedTuple

from control_room.agents.agent import Agent
from control_room.model import AgentSummary, Turn
from control_room.model.branches import CHECK_SYMBOLS, CheckStatus
from control_room.room.operator.state import LiveState
from control_room.ui.lines import Line, Span, one_line


class StateLabel(NamedTuple):
    """Holds the symbol, word and style with which a state is shown."""

    symbol: str
    word: str
    style: str


NEEDS_YOU = StateLabel("▲", "needs you", "warning bold")
_RUNNING = StateLabel("●", "running", "muted")
STATE_LABELS = {
    "starting": StateLabel("◌", "starting", "info"),
    "idle": StateLabel("○", "idle", "muted"),
    "asking": StateLabel("?", "asks you", "warning bold"),
    "finished": StateLabel("✓", "finished", "muted"),
    "working": StateLabel("●", "working", "success"),
    "blocked": NEEDS_YOU,
    "unknown": StateLabel("◇", "unknown", "muted"),
    "exited": StateLabel("✗", "exited", "error"),
}
TASK_MARKS = {
    "waiting": StateLabel("◷", "waiting", "muted"),
    "ready": StateLabel("○", "ready", "info"),
    "doing": StateLabel("●", "doing", "success"),
    "blocked": StateLabel("■", "blocked", "warning bold"),
    "done": StateLabel("✓", "done", "success"),
    "dropped": StateLabel("✗", "dropped", "muted"),
}


def label_of(agent: Agent, room: LiveState) -> StateLabel:
    """Return how an agent's state is shown."""
    if agent.plain and agent.state == "unknown":
        return _RUNNING  # Nothing is read from a plain pane, so this is all there is to know.
    return activity_label(room.describe(agent))


def activity_label(summary: AgentSummary) -> StateLabel:
    if summary.activity == "waiting":
        return StateLabel("◷", f"waiting for {one_line(', '.join(summary.waits_for), 40)}", "info")
    return STATE_LABELS[summary.activity]


def turn_mark(turn: Turn) -> Span:
    """Return how a turn's status is shown."""
    if turn.status == "ok":
        return Span("✓ done", "success")
    if turn.status == "working":
        return Span("● working", "success")
    return Span(f"✗ {turn.status}", "error" if turn.status == "error" else "warning")


CHECK_STYLES = {"running": "info", "passed": "success", "failed": "error", "stale": "muted"}


def check_label(status: CheckStatus | None, before: str = " ") -> Line:
    """Return a check's symbol and status, or nothing if it has not run."""
    if status is None:
        return []
    return [
        Span(before, "muted"),
        Span(f"{CHECK_SYMBOLS[status]} check {status}", CHECK_STYLES[status]),
    ]
