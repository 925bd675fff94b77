"""Handles the protocol's queries. An answer also means that all earlier frames are on disk."""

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
from control_room.agents.roster import Roster
from control_room.base.errors import RoomError
from control_room.model import Json, Message
from control_room.model.warnings import Warnings
from control_room.relay.directory import Undeliverable
from control_room.relay.relay import Relay
from control_room.room.clients.registry import ClientRegistry
from control_room.server.agent_relay.frames import Envelope, frame, present
from control_room.server.agent_relay.peer import Handler, Peer
from control_room.server.agent_relay.translate import channel_label, channel_name
from control_room.server.callers import Caller
from control_room.store.store import Store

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
"""agent-relay's word for each status that a client may see. Held and dropped ones are hidden."""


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


_Query = Callable[[Caller, Envelope], Awaitable[Json]]


class QueryFrames:
    """Answers queries about the room's messages, agents, channels and health."""

    def __init__(
        self,
        store: Store,
        relay: Relay,
        roster: Roster,
        clients: ClientRegistry,
        warnings: Warnings,
    ) -> None:
        self._store = store
        self._relay = relay
        self._roster = roster
        self._clients = clients
        self._warnings = warnings
        self._started = time.monotonic()
        self._queries: dict[str, tuple[str, _Query]] = {
            "STATUS": ("STATUS_RESPONSE", self._status),
            "INBOX": ("INBOX_RESPONSE", self._inbox),
            "MESSAGES_QUERY": ("MESSAGES_RESPONSE", self._history),
            "LIST_AGENTS": ("LIST_AGENTS_RESPONSE", self._list),
            "LIST_CONNECTED_AGENTS": ("LIST_CONNECTED_AGENTS_RESPONSE", self._list),
            "REMOVE_AGENT": ("REMOVE_AGENT_RESPONSE", self._remove),
            "HEALTH": ("HEALTH_RESPONSE", self._health),
            "METRICS": ("METRICS_RESPONSE", self._metrics),
            "CHANNEL_INFO": ("CHANNEL_INFO", self._channel),
            "CHANNEL_MEMBERS": ("CHANNEL_MEMBERS", self._channel),
        }
        """The type of each query's answer, and the method that gives its payload."""

    def handlers(self) -> dict[str, Handler]:
        return dict.fromkeys(self._queries, self._handle)

    def _handle(self, peer: Peer, request: Envelope) -> None:
        peer.connection.later(self._answer(peer, request), request)

    async def _answer(self, peer: Peer, request: Envelope) -> None:
        await self._store.caught_up()
        type, query = self._queries[request.type]
        payload = await query(peer.caller, request)
        peer.connection.write(_fitting_frame(type, payload, request.id))

    async def _status(self, caller: Caller, request: Envelope) -> Json:
        return {
            "version": f"control-room {__version__}",
            "uptime": round((time.monotonic() - self._started) * 1000),
            "cloudConnected": False,
            "agentCount": len(self._agents(idle=False)),
            "storage": {"persistent": True, "driver": "sqlite", "canRead": True, "canWrite": True},
        }

    async def _inbox(self, caller: Caller, request: Envelope) -> Json:
        """List a name's messages. For a client that polls, reading them is the receipt."""
        asked = request.read(_Inbox)
        client = self._clients.find(asked.agent)
        polls = bool(client and client.polls)
        statuses = ["queued", "delivering"]
        if polls or not asked.unread_only:
            statuses += ["delivered", "answered"]
        found = await self._store.messages(
            min(asked.limit, _MOST_MESSAGES),
            to=asked.agent,
            sender=asked.sender,
            channel=channel_name(asked.channel) if asked.channel else None,
            statuses=statuses,
        )
        if polls and caller.agent is None:
            current = [self._relay.open_messages.get(message.id) for message in found]
            read = [message for message in current if message and not message.hold]
            await self._relay.open_messages.change(read, status="delivered", reason=None)
        return {"messages": [_listed(message) for message in reversed(found)]}

    async def _history(self, caller: Caller, request: Envelope) -> Json:
        asked = request.read(_History)
        in_channel = asked.to is not None and asked.to.startswith("#")
        found = await self._store.messages(
            min(asked.limit, _MOST_MESSAGES),
            channel=channel_name(asked.to or "") if in_channel else None,
            to=None if in_channel else asked.to,
            sender=asked.sender,
            thread=asked.thread,
            since=asked.since_ts / 1000,
            statuses=list(_STATUSES),
            earliest=asked.order == "asc",
        )
        replies = await self._store.thread_sizes([message.id for message in found])
        return {
            "messages": [
                _listed(m)
                | {"to": m.to, "status": _STATUSES[m.status], "replyCount": replies.get(m.id, 0)}
                | present({"isBroadcast": m.meta.to == "*", "data": m.meta.data})
                for m in (found if asked.order == "asc" else reversed(found))
            ]
        }

    async def _list(self, caller: Caller, request: Envelope) -> Json:
        idle = request.type == "LIST_AGENTS" and request.read(_Listing).include_idle
        return {"agents": self._agents(idle=idle)}

    def _agents(self, *, idle: bool) -> list[Json]:
        """List the agents and clients. To agent-relay, idle means disconnected."""
        everyone: list[Json] = [
            {"name": a.name, "cli": a.cli or None, "idle": a.state == "exited", "parent": a.spawner}
            for a in self._roster
        ]
        everyone += [
            {"name": client.name, "cli": client.cli, "idle": not client.connected}
            for client in self._clients.clients()
            if client.name not in _HIDDEN and not client.name.startswith("__")
        ]
        return [present(agent) for agent in everyone if idle or not agent["idle"]]

    async def _remove(self, caller: Caller, request: Envelope) -> Json:
        asked = request.read(_Removal)
        client = self._clients.find(asked.name)
        success = False
        if not caller.is_operator:
            message = "Only a process outside the panes may remove a client."
        elif self._roster.find(asked.name):
            message = f"{asked.name} has a pane. Use RELEASE."
        elif client is None:
            success = True
            message = f"No client is called {asked.name}."
        elif client.connected:
            message = f"{client.name} is connected. Disconnect it first."
        else:
            success = self._clients.forget(client.name)
            message = f"Removed {client.name}."
            if asked.remove_messages:
                await self._store.forget_messages(client.name)
        return {"success": success, "removed": success and client is not None, "message": message}

    async def _health(self, caller: Caller, request: Envelope) -> Json:
        problems = [
            f"{a.name} has exited ({a.detail})." for a in self._roster if a.state == "exited"
        ]
        problems += self._warnings.current()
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
                "agentCount": len(self._agents(idle=False)),
            },
        }

    async def _metrics(self, caller: Caller, request: Envelope) -> Json:
        wanted = request.read(_Metrics).agent
        agents: list[Json] = [
            present({"name": agent.name, "status": agent.state, "pid": agent.pane.pid})
            for agent in self._roster
        ]
        agents += [
            {"name": c.name, "status": "active"} for c in self._clients.clients() if c.connected
        ]
        chosen = [a for a in agents if wanted is None or a["name"].casefold() == wanted.casefold()]
        return await asyncio.to_thread(_measure, chosen)

    async def _channel(self, caller: Caller, request: Envelope) -> Json:
        name = channel_name(request.read(_Channel).channel)
        directory = self._relay.directory
        if name not in directory.channels:
            raise Undeliverable(f"There is no channel #{name}. CHANNEL_JOIN creates one.")
        online = {agent["name"] for agent in self._agents(idle=False)}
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
            first = await self._store.messages(1, channel=name, earliest=True)
            began = first[0].created if first else time.time() - (time.monotonic() - self._started)
            payload |= {"name": name, "createdAt": datetime.fromtimestamp(began, UTC).isoformat()}
        return payload


def _fitting_frame(type: str, payload: Json, id: str | int) -> bytes:
    """Encode an answer with as many of its messages as fit in a frame."""
    while len(payload.get("messages", ())) > 1:
        with contextlib.suppress(RoomError):
            return frame(type, payload, id)
        del payload["messages"][len(payload["messages"]) * 3 // 4 :]
    return frame(type, payload, id)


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


def _measure(agents: list[Json]) -> Json:
    for agent in agents:
        with contextlib.suppress(KeyError, psutil.Error):
            process = psutil.Process(agent["pid"])
            age = max(time.time() - process.create_time(), 0.001)
            agent["rssBytes"] = process.memory_info().rss
            agent["uptimeMs"] = round(age * 1000)
            agent["cpuPercent"] = round(100 * sum(process.cpu_times()[:2]) / age, 1)
    memory = psutil.virtual_memory()
    own = psutil.Process().memory_info().rss
    system = {"totalMemory": memory.total, "freeMemory": memory.available, "heapUsed": own}
    return {"agents": agents, "system": system}
