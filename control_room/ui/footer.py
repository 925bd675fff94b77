"""Chooses the keys that the footer lists."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from control_room.model import EVERYONE, AgentSummary
from control_room.model.inbox import InboxItem
from control_room.ui.context import ScreenContext
from control_room.ui.lines import Line, Span, hint, one_line
from control_room.ui.panels.panel import Panel

if TYPE_CHECKING:
    from control_room.ui.copying import CopyMode

_EVERYDAY = {
    "message": "message", "approvals": "inbox", "tasks": "tasks", "next_pane": "next pane",
    "summary": "summary", "changes": "changes", "channels": "channels", "add": "add agent",
    "zoom": "zoom", "scroll": "scroll", "palette": "all actions", "stop": "stop",
}  # fmt: skip


def keys(
    ui: ScreenContext, panel: Panel | None, copying: CopyMode | None, *, prefixed: bool
) -> tuple[Line, list[Line], list[Line]]:
    """Return a heading, the hints by importance, and those that are always shown."""
    prefix = ui.keys.label("prefix")
    if ui.dialogs:
        return [], [ui.hint("dialog.cancel", "close")], []
    if panel and not prefixed:
        heading = [Span(f" {panel.TITLE or panel.ID.title()} ", "badge bold")]
        hints = [*panel.hints(), ui.hint("panel.next", "next panel")]
        return heading, hints, [ui.hint("panel.back", "back"), ui.hint("panel.help", "help")]
    if copying and not prefixed:
        return copying.footer()
    team, current = ui.room.team(), ui.view.current
    pressing = pressing_keys(team, current, ui.room.inbox(), ui.room.paused())
    heading = hint(prefix, "then:", "palette")
    if prefixed:
        heading = [Span(f" {prefix} ", "attention bold")]
    elif not pressing and _awaits_first_prompt(ui, team):
        heading = [Span(f"Type a prompt for {one_line(current, 12)}, or "), *heading]
    words = pressing | {id: word for id, word in _EVERYDAY.items() if id not in pressing}
    if len(team) < 2:
        del words["next_pane"]
    hints = [
        [Span(f"{ui.keys.label(id)} {word}", "warning bold", id)]
        if id in pressing
        else ui.hint(id, word)
        for id, word in words.items()
        if ui.keys.keys(id)
    ]
    return heading, hints, [ui.hint("detach", "detach"), ui.hint("help", "help")]


def pressing_keys(
    team: Sequence[AgentSummary], current: str, inbox: Sequence[InboxItem], paused: Sequence[str]
) -> dict[str, str]:
    """Return a word for each key that the room's state calls for, the most urgent first."""
    words = {}
    to_review = [item.agent for item in inbox if item.kind == "review"]
    if inbox and inbox[0].in_pane and inbox[0].kind == "blocked":
        if inbox[0].agent != current:
            words["needs_you"] = f"go to {one_line(inbox[0].agent, 12)}"
    elif inbox and inbox[0].kind != "review":
        words["approvals"] = "inbox"
    if current in to_review:
        words["changes"] = "review"
    elif to_review:
        words.setdefault("approvals", f"review {one_line(to_review[0], 12)}")
    if any(agent.name == current and agent.state == "exited" for agent in team):
        words["restart"] = "restart"
    if EVERYONE in paused:
        words["pause"] = "resume"
    elif current in paused:
        words["pause_agent"] = "resume"
    return words


def _awaits_first_prompt(ui: ScreenContext, team: Sequence[AgentSummary]) -> bool:
    """Return whether the current pane takes a prompt, and no agent has had work since the start."""
    agents = {agent.name: agent for agent in ui.room.agents() if not agent.plain}
    current = agents.get(ui.view.current)
    if current is None or current.settings.headless or current.state != "idle":
        return False
    return all(each.activity in ("idle", "starting") for each in team if each.name in agents)
