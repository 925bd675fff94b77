"""The protocol's queries. An answer also means that all the client sent before is on disk."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Annotated, Literal

import psutil
from msgspec import Meta, Struct, field

from control_room import __version__
from control_room.base.errors import RoomError
from control_room.model import Json, Message
from control_room.relay.directory import Undeliverable
from control_room.server.agent_relay.frames import Envelope, frame, present
from control_room.server.agent_relay.hub import Hub
from control_room.server.agent_relay.translate import channel_label, channel_name
from control_room.server.callers import Caller

Limit = Annotated[int, Meta(ge=1)]
_MOST_MESSAGES = 5000
_HIDDEN = ("Dashboard", "_DashboardUI", "cli")
_STATUSES = {
    "queued": "unread",
    "delivering": "unread",
    "delivered": "acked",
    "answered": "acked",
    "failed": "failed",
}
"""Upstream's word for each status that a client may see: not what the operator holds or dropped."""


class _Inbox(Struct, rename="camel"):
    agent: str
    limit: Limit = 50
    unread_only: bool = False
    sender: str | None = field(name="from", default=None)
    channel: str | None = None


class _History(Struct, rename="camel"):
    limit: Limit = 100
    since_ts: float = 0
    sender: str | None = field(name="from", default=None)
    to: str | None = None
    thread: str | None = None
    order: Literal["asc", "desc"] = "desc"


class _Listing(Struct, rename="camel"):
    include_idle: bool = True


class _Removal(Struct, rename="camel"):
    name: Annotated[str, Meta(min_length=1, max_length=128)]
    remove_messages: bool = False


class _Metrics(Struct):
    agent: str | None = None


class _Channel(Struct):
    channel: str


async def answer(hub: Hub, caller: Caller, request: Envelope) -> bytes:
    await hub.room.store.caught_up()
    type, query = QUERIES[request.type]
    payload = await query(hub, caller, request)
    while len(payload.get("messages", ())) > 1:
        with contextlib.suppress(RoomError):
            return frame(type, payload, request.id)
        del payload["messages"][len(payload["messages"]) * 3 // 4 :]  # As many as fit in a frame.
    return frame(type, payload, request.id)


async def _status(hub: Hub, caller: Caller, request: Envelope) -> Json:
    return {
        "version": f"control-room {__version__}",
        "uptime": round((time.monotonic() - hub.started) * 1000),
        "cloudConnected": False,
        "agentCount": len(_agents(hub, idle=False)),
        "storage": {"persistent": True, "driver": "sqlite", "canRead": True, "canWrite": True},
    }


async def _inbox(hub: Hub, caller: Caller, request: Envelope) -> Json:
    """For a client that never stays connected, reading is the only receipt there is."""
    wish, room = request.read(_Inbox), hub.room
    guest = room.clients.find(wish.agent)
    polls = bool(guest and guest.polls)
    unread = wish.unread_only and not polls
    found = await room.store.messages(
        min(wish.limit, _MOST_MESSAGES),
        to=wish.agent,
        sender=wish.sender,
        channel=channel_name(wish.channel) if wish.channel else None,
        statuses=["queued", "delivering", *(() if unread else ("delivered", "answered"))],
    )
    if polls and caller.agent is None:
        read = [
            live for m in found if (live := room.relay.open_messages.get(m.id)) and not live.hold
        ]
        await room.relay.open_messages.change(read, status="delivered", reason=None)
    return {"messages": [_listed(message) for message in reversed(found)]}


async def _history(hub: Hub, caller: Caller, request: Envelope) -> Json:
    wish, store = request.read(_History), hub.room.store
    in_channel = wish.to is not None and wish.to.startswith("#")
    found = await store.messages(
        min(wish.limit, _MOST_MESSAGES),
        channel=channel_name(wish.to or "") if in_channel else None,
        to=None if in_channel else wish.to,
        sender=wish.sender,
        thread=wish.thread,
        since=wish.since_ts / 1000,
        statuses=list(_STATUSES),
        earliest=wish.order == "asc",
    )
    replies = await store.thread_sizes([message.id for message in found])
    return {
        "messages": [
            _listed(m)
            | {"to": m.to, "status": _STATUSES[m.status], "replyCount": replies.get(m.id, 0)}
            | present({"isBroadcast": m.meta.to == "*", "data": m.meta.data})
            for m in (found if wish.order == "asc" else reversed(found))
        ]
    }


def _listed(message: Message) -> Json:
    return present(
        {
            "id": message.id,
            "from": message.sender,
            "body": message.body,
            "timestamp": round(message.created * 1000),
            "channel": message.channel and channel_label(message.channel),
            "thread": message.thread,
        }
    )


async def _list(hub: Hub, caller: Caller, request: Envelope) -> Json:
    idle = request.type == "LIST_AGENTS" and request.read(_Listing).include_idle
    return {"agents": _agents(hub, idle=idle)}


def _agents(hub: Hub, *, idle: bool) -> list[Json]:
    """To upstream, idle means disconnected."""
    everyone: list[Json] = [
        {"name": a.name, "cli": a.cli or None, "idle": a.state == "exited", "parent": a.spawner}
        for a in hub.room.roster
    ]
    everyone += [
        {"name": client.name, "cli": client.cli, "idle": not client.connected}
        for client in hub.room.clients.clients()
        if client.name not in _HIDDEN and not client.name.startswith("__")
    ]
    return [present(agent) for agent in everyone if idle or not agent["idle"]]


async def _remove(hub: Hub, caller: Caller, request: Envelope) -> Json:
    wish, room = request.read(_Removal), hub.room
    guest, success = room.clients.find(wish.name), False
    if not caller.is_operator:
        message = "Only a process outside the panes may remove a client."
    elif room.roster.find(wish.name):
        message = f"{wish.name} has a pane. Use RELEASE."
    elif guest is None:
        success, message = True, f"No client is called {wish.name}."
    elif guest.connected:
        message = f"{guest.name} is connected. Disconnect it first."
    else:
        success, message = room.clients.forget(guest.name), f"Removed {guest.name}."
        if wish.remove_messages:
            await room.store.forget_messages(guest.name)
    return {"success": success, "removed": success and guest is not None, "message": message}


async def _health(hub: Hub, caller: Caller, request: Envelope) -> Json:
    room = hub.room
    problems = [f"{a.name} has exited ({a.detail})." for a in room.roster if a.state == "exited"]
    problems += room.warnings.current()
    return {
        "healthScore": max(0, 100 - 20 * len(problems)),
        "summary": " ".join(problems) or "The room is healthy.",
        "issues": [{"severity": "warning", "message": text} for text in problems],
        "recommendations": [],
        "crashes": [],
        "alerts": [],
        "stats": {
            "totalCrashes24h": 0,
            "totalAlerts24h": 0,
            "agentCount": len(_agents(hub, idle=False)),
        },
    }


async def _metrics(hub: Hub, caller: Caller, request: Envelope) -> Json:
    wanted = request.read(_Metrics).agent
    agents: list[Json] = [
        present({"name": agent.name, "status": agent.state, "pid": agent.pane.pid})
        for agent in hub.room.roster
    ]
    agents += [
        {"name": c.name, "status": "active"} for c in hub.room.clients.clients() if c.connected
    ]
    chosen = [a for a in agents if wanted is None or a["name"].casefold() == wanted.casefold()]
    return await asyncio.to_thread(_measure, chosen)


def _measure(agents: list[Json]) -> Json:
    for agent in agents:
        with contextlib.suppress(KeyError, psutil.Error):
            process = psutil.Process(agent["pid"])
            age = max(time.time() - process.create_time(), 0.001)
            agent["rssBytes"], agent["uptimeMs"] = process.memory_info().rss, round(age * 1000)
            agent["cpuPercent"] = round(100 * sum(process.cpu_times()[:2]) / age, 1)
    memory, own = psutil.virtual_memory(), psutil.Process().memory_info().rss
    system = {"totalMemory": memory.total, "freeMemory": memory.available, "heapUsed": own}
    return {"agents": agents, "system": system}


async def _channel(hub: Hub, caller: Caller, request: Envelope) -> Json:
    name, directory = channel_name(request.read(_Channel).channel), hub.room.relay.directory
    if name not in directory.channels:
        raise Undeliverable(f"There is no channel #{name}. CHANNEL_JOIN creates one.")
    online = {agent["name"] for agent in _agents(hub, idle=False)}
    members = [
        {
            "name": member,
            "entityType": "user" if member in directory.people else "agent",
            "status": "online" if member in online else "offline",
        }
        for member in directory.channels[name]
    ]
    payload: Json = {"channel": channel_label(name), "members": members}
    if request.type == "CHANNEL_INFO":
        first = await hub.room.store.messages(1, channel=name, earliest=True)
        began = first[0].created if first else time.time() - (time.monotonic() - hub.started)
        payload |= {"name": name, "createdAt": datetime.fromtimestamp(began, UTC).isoformat()}
    return payload


QUERIES: dict[str, tuple[str, Callable[[Hub, Caller, Envelope], Awaitable[Json]]]] = {
    "STATUS": ("STATUS_RESPONSE", _status),
    "INBOX": ("INBOX_RESPONSE", _inbox),
    "MESSAGES_QUERY": ("MESSAGES_RESPONSE", _history),
    "LIST_AGENTS": ("LIST_AGENTS_RESPONSE", _list),
    "LIST_CONNECTED_AGENTS": ("LIST_CONNECTED_AGENTS_RESPONSE", _list),
    "REMOVE_AGENT": ("REMOVE_AGENT_RESPONSE", _remove),
    "HEALTH": ("HEALTH_RESPONSE", _health),
    "METRICS": ("METRICS_RESPONSE", _metrics),
    "CHANNEL_INFO": ("CHANNEL_INFO", _channel),
    "CHANNEL_MEMBERS": ("CHANNEL_MEMBERS", _channel),
}
