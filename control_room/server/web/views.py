"""Turns the room's state into plain data for the page. It does no I/O."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

from control_room.actions.action import RoomState
from control_room.actions.table import ROWS
from control_room.agents.agent import Agent
from control_room.base.text import clean, excerpt, visible
from control_room.cards.similar import similar_together
from control_room.model import AgentSummary, Json, Message, Turn
from control_room.model.inbox import InboxItem
from control_room.model.links import stale_note
from control_room.model.tasks import BoardView
from control_room.relay.posts import by_text, recipient_names, version_label
from control_room.room.operator.state import LiveState
from control_room.server.web.cards import spelled

MOST_SHOWN = 20_000
"""History is fetched again as it grows, so a longer text is cut, and says so."""
_MOST_ITEMS = 100
_URGENCY = ("failed", "held", "queued", "delivering", "dropped", "delivered", "answered")


def room_state(room: LiveState) -> Json:
    """Return all that waits for the person, whole, so that a page never pieces it together."""
    readers = [agent.name for agent in room.agents() if not agent.plain]
    readers += [client.name for client in room.clients()]
    branches = {branch.agent for branch in room.linked_branches()}
    plain = (item for item in room.inbox() if item.has_plain_card)
    return {
        "room": room.name,
        "agents": [_agent(agent, room) for agent in room.agents()],
        "linked": [_linked_agent(agent, branches) for agent in room.linked_team()],
        "channels": room.channels(),
        "recipients": [f"#{name}" for name in room.channels()] + readers + room.linked_names(),
        "linkedOwners": room.linked_names(far_only=True),
        "requests": [request.id for request in similar_together(room.pending())],
        "count": len(room.inbox()),
        "items": [_item(item) for item in islice(plain, _MOST_ITEMS)],
        "held": held_cards(room.waiting()),
        "unfinished": [f"{left.agent}: {excerpt(left.text, 200)}" for left in room.leftovers()],
        "paused": room.paused(),
        "buttons": buttons(room),
        "warnings": room.warnings() + _links_down(room),
    }


def buttons(room: RoomState) -> list[Json]:
    """Return the table's buttons. Actions that take turns, as Pause and Resume do, share an id."""
    return [
        {
            "id": row.key.id if row.key else row.name,
            "name": row.name,
            "label": row.web,
            "help": row.summary,
        }
        for row in ROWS
        if row.web and row.offered(room)
    ]


def held_cards(waiting: Iterable[Message]) -> list[Json]:
    """Return a card for each held post, or for each held record if the post's texts differ."""
    cards = []
    for records in _by_post(waiting):
        held = [record for record in records if record.status == "held"]
        if len(by_text(records)) > 1:
            cards += [_held_card([record], []) | {"id": record.id} for record in held]
        elif held:
            cards.append(_held_card(held, [r for r in records if r.status != "held"]))
    return cards


def _held_card(held: list[Message], others: list[Message]) -> Json:
    """Return one card. `others` are the post's records that wait without being held."""
    return _post(held) | {"text": spelled(held[0].body), "others": recipient_names(others)}


def posts(messages: Iterable[Message]) -> list[Json]:
    return [_post(records) for records in _by_post(messages)]


def board(view: BoardView) -> Json:
    """Return the board, with the start of each open task's body and each finished one's result."""
    tasks = [
        {
            "id": task.id,
            "label": task.label,
            "status": task.status,
            "open": task.is_open,
            "owner": task.owner,
            "after": [{"id": id, "status": view.prerequisites[id]} for id in task.after],
            "reason": excerpt(task.reason or "", 600),
            "text": excerpt(task.body if task.is_open else task.result or "", 600),
        }
        for task in view.tasks
    ]
    return {"tasks": tasks, "left_out": view.left_out}


def turn(record: Turn) -> Json:
    return {
        "id": record.id,
        "status": record.status,
        "started": record.started,
        "input": _prose(record.input),
        "output": _prose(record.output),
        "usage": record.usage.describe() if record.usage else "",
    }


def _item(item: InboxItem) -> Json:
    return {
        "id": item.id,
        "symbol": item.symbol,
        "heading": clean(item.heading),
        "text": visible(item.text) if item.kind == "held" else clean(item.text),
        "stale": stale_note(item.room) if item.room and item.stale else None,
        "created": item.created,
        "replyTo": item.reply_to,
        "pane": item.agent if item.in_pane and not item.room else None,
        "changes": item.agent if item.kind == "review" else None,
        "actions": [action.label for action in item.actions],
    }


def _agent(agent: Agent, room: LiveState) -> Json:
    summary = room.describe(agent)
    state: str = summary.activity
    detail = excerpt(agent.detail, 200)
    if agent.plain and state == "unknown":
        state = "running"
    elif state == "waiting":
        detail = f"for {', '.join(summary.waits_for)}"
    return {"name": agent.name, "cli": agent.cli, "state": state, "detail": detail}


def _linked_agent(agent: AgentSummary, with_branches: set[str]) -> Json:
    detail = f"for {', '.join(agent.waits_for)}" if agent.activity == "waiting" else agent.detail
    return {
        "name": agent.name,
        "linked": True,
        "hasBranch": agent.name in with_branches,
        "state": agent.activity,
        "detail": detail,
    }


def _links_down(room: LiveState) -> list[str]:
    down = (peer for peer in room.rooms() if peer.linked and peer.state == "down")
    return [f"The link to {peer.name} is down. {peer.reason}" for peer in down]


def _by_post(messages: Iterable[Message]) -> list[list[Message]]:
    found: dict[str, list[Message]] = {}
    for message in messages:
        found.setdefault(message.post, []).append(message)
    return list(found.values())


def _post(records: list[Message]) -> Json:
    """Describe a post. `versions` and `outcomes` say which recipient has which text and status."""
    first, versions = records[0], by_text(records)
    status = min((record.status for record in records), key=_URGENCY.index)
    return {
        "id": first.post,
        "from": f"{first.sender} (unverified)" if first.unverified else first.sender,
        "to": f"#{first.channel}" if first.channel else recipient_names(records),
        "thread": first.thread,
        "created": first.created,
        "text": _prose(first.body),
        "edited": first.original is not None,
        "status": status,
        "reason": next((clean(r.reason) for r in records if r.reason and r.status == status), ""),
        "versions": [_version(version) for version in versions] if len(versions) > 1 else [],
        "outcomes": _outcomes(records),
    }


def _version(records: list[Message]) -> Json:
    return {"label": version_label(records), "text": _prose(records[0].body)}


def _outcomes(records: list[Message]) -> list[Json]:
    """Group the recipients by status and reason, the most urgent first."""
    groups: dict[tuple[str, str], list[Message]] = {}
    for record in sorted(records, key=lambda record: _URGENCY.index(record.status)):
        groups.setdefault((record.status, clean(record.reason or "")), []).append(record)
    return [
        {"status": status, "reason": reason, "to": recipient_names(group)}
        for (status, reason), group in groups.items()
    ]


def _prose(text: str) -> str:
    more = len(text) - MOST_SHOWN
    rest = f"\n⋯ {more:,} more characters, which the terminal shows" if more > 0 else ""
    return clean(text[:MOST_SHOWN]) + rest
