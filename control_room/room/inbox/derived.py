"""Builds the items for what is true at present: requests, stuck agents, held mail. No I/O."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from control_room.base.text import count, excerpt
from control_room.model import (
    BUDGET,
    SYSTEM,
    AgentSummary,
    Leftover,
    Message,
    Request,
    TransportStatus,
)
from control_room.model.inbox import InboxItem, ItemAction
from control_room.model.tasks import Task

UNFINISHED = "unfinished"
"""The id of the item for what the last room left undone."""
USAGE_LIMIT = "usage limit"
_OVER_BUDGET = "over budget"
_LONGEST_TEXT = 10_000
_MOST_LEFTOVERS = 50
_MOST_OWNERS = 3
"""A card has four numbered keys, and one of them drops the task."""
_MOST_NAME_BYTES = 29
"""A label goes into the data of a Telegram button, which holds 64 bytes."""


def shortened(text: str) -> str:
    """Return a text that is short enough to keep in memory and to send to every surface."""
    if len(text) <= _LONGEST_TEXT:
        return text
    more = count(len(text) - _LONGEST_TEXT, "more character")
    return f"{text[:_LONGEST_TEXT]}…\n({more}: `control-room messages --json` has them all.)"


def request_item(request: Request, summary: str) -> InboxItem:
    return InboxItem(
        id=request.id,
        kind="request",
        agent=request.agent,
        title=f"needs approval for {excerpt(request.tool, 40)}",
        text=summary,
        created=request.created,
    )


def agent_items(
    team: Iterable[AgentSummary],
    requests: Sequence[Request],
    now: float,
    other_clis: Callable[[str], Sequence[str]] = lambda agent: (),
) -> list[InboxItem]:
    """Return an item for each agent that is stuck without a request, or whose program failed.

    `other_clis` returns the CLIs to which an agent can be handed off.
    """
    budget_is_asked = any(request.tool == BUDGET for request in requests)
    items = []
    for agent in team:
        if agent.waits_in_pane and agent.detail == USAGE_LIMIT:
            items.append(_limit_item(agent, other_clis(agent.name), now))
        elif agent.waits_in_pane and not (agent.detail == _OVER_BUDGET and budget_is_asked):
            items.append(_stuck_item(agent, now))
        elif agent.state == "exited" and agent.detail not in ("", "status 0"):
            items.append(_exit_item(agent, now))
    return items


def _limit_item(agent: AgentSummary, other_clis: Sequence[str], now: float) -> InboxItem:
    text = (
        "Its usage limit is reached. Its mail waits until that ends, or you type in its pane. "
        f"Another CLI can take over its work: `control-room handoff {agent.name} CLI`."
    )
    return InboxItem(
        id=f"pane-{agent.name}",
        kind="blocked",
        agent=agent.name,
        title="is at its usage limit",
        text=text,
        created=now,
        in_pane=True,
        actions=tuple(
            ItemAction(f"handoff-{cli}", "handoff", {"agent": agent.name, "cli": cli})
            for cli in other_clis
        ),
    )


def _stuck_item(agent: AgentSummary, now: float) -> InboxItem:
    if agent.detail == _OVER_BUDGET:
        title = "is over budget"
        text = "It is over budget, and is held until you raise that with `control-room budget`."
    else:
        title = "waits in its pane"
        which = "" if agent.detail in ("", "dialog") else f" ({agent.detail})"
        text = f"It shows a dialog of its own{which}. Answer it in the pane."
    return InboxItem(
        id=f"pane-{agent.name}",
        kind="blocked",
        agent=agent.name,
        title=title,
        text=text,
        created=now,
        in_pane=agent.detail != _OVER_BUDGET,
    )


def _exit_item(agent: AgentSummary, now: float) -> InboxItem:
    return InboxItem(
        id=f"exit-{agent.name}",
        kind="failure",
        agent=agent.name,
        title=f"exited: {agent.detail}",
        text=f"Its program is not running ({agent.detail}). Its pane shows what it last printed.",
        created=now,
        in_pane=True,
        actions=(ItemAction("restart", "restart", {"agent": agent.name}),),
    )


def held_items(waiting: Iterable[Message]) -> list[InboxItem]:
    """Return an item for each post that waits for a review, or that the loop guard holds."""
    posts: dict[str, list[Message]] = {}
    for message in waiting:
        if message.hold in ("review", "loop"):
            posts.setdefault(message.post, []).append(message)
    return [_held_item(records) for records in posts.values()]


def _held_item(records: list[Message]) -> InboxItem:
    first = records[0]
    to = f"#{first.channel}" if first.channel else ", ".join(record.to for record in records)
    why = "in a possible loop" if first.hold == "loop" else "for your review"
    id = first.id if len(records) == 1 else first.post
    return InboxItem(
        id=id,
        kind="held",
        agent=first.sender,
        title=f"→ {to} is held {why}",
        text=shortened(first.body),
        created=first.created,
        thread=first.thread,
        actions=(
            ItemAction("pass", "message", {"action": "pass", "id": id}),
            ItemAction("drop", "message", {"action": "drop", "id": id}),
        ),
    )


def leftover_items(leftovers: Sequence[Leftover]) -> list[InboxItem]:
    """Return one item for all old messages and cut-off turns, since they are decided together."""
    if not leftovers:
        return []
    lines = [
        f"{left.agent} {'was cut off' if left.kind == 'turn' else 'has an old message'}: "
        f"{excerpt(left.text, 500)}"
        for left in leftovers[:_MOST_LEFTOVERS]
    ]
    if len(leftovers) > _MOST_LEFTOVERS:
        lines.append(f"And {len(leftovers) - _MOST_LEFTOVERS} more.")
    item = InboxItem(
        id=UNFINISHED,
        kind="held",
        agent=SYSTEM,
        title=f"Unfinished when the room stopped: {len(leftovers)}",
        text="\n".join(lines),
        created=min(left.created for left in leftovers),
        actions=(
            ItemAction("continue", "continueleftovers"),
            ItemAction("discard", "continueleftovers", {"discard": True}),
        ),
    )
    return [item]


def transport_items(statuses: Iterable[TransportStatus], now: float) -> list[InboxItem]:
    """Return an item for each transport that cannot work until its settings are mended.

    One that is merely down retries by itself.
    """
    return [
        InboxItem(
            id=f"channel-{status.channel}",
            kind="failure",
            agent=SYSTEM,
            title=f"#{status.channel} is misconfigured",
            text=status.detail,
            created=now,
        )
        for status in statuses
        if status.state == "misconfigured"
    ]


def task_item(task: Task, team: Sequence[str], now: float) -> InboxItem:
    """Return the item for a task that has a problem. `team` names the agents that could take it."""
    if task.owner is None:
        title = f"{task.label} is stuck"
    elif task.problem == "idle":
        title = f"stopped without finishing {task.label}"
    else:
        title = f"is blocked on {task.label}"
    owner_can_go_on = task.problem in ("blocked", "idle")
    return InboxItem(
        id=f"task-{task.id}",
        kind="blocked",
        agent=task.owner or SYSTEM,
        title=title,
        text=shortened(task.reason or task.title),
        created=now,
        reply_to=task.owner if owner_can_go_on else None,
        task=task.id,
        actions=_task_actions(task, team),
    )


def _task_actions(task: Task, team: Sequence[str]) -> tuple[ItemAction, ...]:
    """Return the ways out of a task's problem, besides a reply to its owner."""

    def assign(label: str, owner: str) -> ItemAction:
        return ItemAction(label, "assigntask", {"id": task.id, "owner": owner})

    drop = ItemAction("drop", "droptask", {"id": task.id})
    if task.owner is None:
        names = [name for name in team if len(name.encode()) <= _MOST_NAME_BYTES]
        return (*(assign(f"assign-{name.lower()}", name) for name in names[:_MOST_OWNERS]), drop)
    if task.problem == "prerequisite dropped":
        return (assign("continue", task.owner), drop)
    if task.problem == "idle":
        return (ItemAction("done", "finishtask", {"id": task.id}),)
    return ()
