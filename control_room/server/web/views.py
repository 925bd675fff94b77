"""The room as plain data for the page. No I/O."""

from __future__ import annotations

from collections.abc import Iterable

from control_room.agents.agent import Agent
from control_room.model import Json, Message, Turn
from control_room.room.operator import Operator
from control_room.server.web.cards import spelled
from control_room.text import clean, excerpt

MOST_SHOWN = 20_000
"""History is fetched again as it grows, so a longer text is cut, and says so."""
_URGENCY = ("failed", "held", "queued", "delivering", "dropped", "delivered", "answered")


def present(operator: Operator) -> Json:
    """All that waits for the person, whole, so that a page never has to piece it together."""
    held = _by_post(message for message in operator.waiting() if message.status == "held")
    return {
        "room": operator.name,
        "agents": [_agent(agent, operator) for agent in operator.agents()],
        "channels": operator.channels(),
        "requests": [request.id for request in operator.pending()],
        "held": [_post(records) | {"text": spelled(records[0].body)} for records in held],
        "unfinished": [f"{left.agent}: {excerpt(left.text, 200)}" for left in operator.leftovers()],
        "paused": operator.paused(),
        "warnings": operator.warnings(),
    }


def posts(messages: Iterable[Message]) -> list[Json]:
    return [_post(records) for records in _by_post(messages)]


def turn(record: Turn) -> Json:
    return {
        "id": record.id,
        "status": record.status,
        "started": record.started,
        "input": _prose(record.input),
        "output": _prose(record.output),
        "usage": record.usage.describe() if record.usage else "",
    }


def _agent(agent: Agent, operator: Operator) -> Json:
    state: str = agent.state
    detail = excerpt(agent.detail, 200)
    if agent.plain and state == "unknown":
        state = "running"
    elif state == "idle" and (others := operator.awaiting(agent.name)):
        state, detail = "waiting", f"for {', '.join(others)}"
    return {"name": agent.name, "cli": agent.cli, "state": state, "detail": detail}


def _by_post(messages: Iterable[Message]) -> list[list[Message]]:
    found: dict[str, list[Message]] = {}
    for message in messages:
        found.setdefault(message.post, []).append(message)
    return list(found.values())


def _post(records: list[Message]) -> Json:
    first = records[0]
    status = min((record.status for record in records), key=_URGENCY.index)
    return {
        "id": first.post,
        "from": first.sender + " (unverified)" * first.unverified,
        "to": f"#{first.channel}" if first.channel else ", ".join(r.to for r in records),
        "thread": first.thread,
        "created": first.created,
        "text": _prose(first.body),
        "edited": first.original is not None,
        "status": status,
        "reason": next((clean(r.reason) for r in records if r.reason and r.status == status), ""),
    }


def _prose(text: str) -> str:
    more = len(text) - MOST_SHOWN
    rest = f"\n⋯ {more:,} more characters, which the terminal shows" if more > 0 else ""
    return clean(text[:MOST_SHOWN]) + rest
