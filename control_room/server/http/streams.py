"""Serves a channel's event streams and permission prompts to a program outside the room."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict

import msgspec
from msgspec.structs import replace

from control_room.base.background import Tasks
from control_room.base.text import excerpt
from control_room.model import Json, Message, Request, new_id
from control_room.model.events import Event, Events, MessageChanged, RequestOpened, TurnEvent
from control_room.permissions.previews import read_preview
from control_room.permissions.queue import RequestQueue
from control_room.relay.directory import Directory
from control_room.room.channels.index import ChannelIndex
from control_room.store.connection import StoreError
from control_room.transports import HttpCall, Route, Sent, TryLater
from control_room.transports.sse import Stream

MOST_PROMPTS = 50


class _Prompt(msgspec.Struct):
    channel: str
    request_id: str
    tool_name: str
    description: str = ""
    input_preview: str = ""

    @property
    def input(self) -> Json:
        as_text = {"description": self.description, "input_preview": self.input_preview}
        return read_preview(self.input_preview, as_text)


class StreamRoutes:
    """Publishes inbound messages, turn events and verdicts as server-sent events."""

    def __init__(
        self, index: ChannelIndex, directory: Directory, requests: RequestQueue, events: Events
    ) -> None:
        self._index = index
        self._directory = directory
        self._requests = requests
        self._events = events
        self._messages: defaultdict[str, Stream] = defaultdict(Stream)
        self._turns: defaultdict[str, Stream] = defaultdict(Stream)
        self._published = ""
        self._asked: dict[tuple[str, str], asyncio.Future[str]] = {}
        """The room's id for each open prompt, once that is stored."""
        self._tasks = Tasks()
        self._unsubscribe = events.subscribe(self._on_event)

    def routes(self) -> list[Route]:
        turns = "/api/channels/{channel}/turn-events"
        return [
            Route("GET", "/events", self._serve_events, "read", stream=True),
            Route("GET", turns, self._serve_turns, "read", stream=True),
            Route("POST", "/api/permission", self._prompt, "write"),
        ]

    def close(self) -> None:
        self._unsubscribe()
        self._tasks.cancel()
        for stream in (*self._messages.values(), *self._turns.values()):
            stream.close()

    def _on_event(self, event: Event) -> None:
        if isinstance(event, MessageChanged) and event.new:
            self._publish(event.message)
        elif isinstance(event, TurnEvent) and event.channel in self._directory.channels:
            self._turns[event.channel].publish("turn", event.data | {"agent": event.agent})

    def _publish(self, message: Message) -> None:
        """Publish an inbound post once. Its records come one after another."""
        inbound = message.meta.inbound
        if inbound and message.post != self._published:
            self._published = message.post
            said = {"id": message.id, "sender": message.sender, "content": message.body}
            origin = {"meta": inbound.meta, "source": inbound.source}
            self._messages[inbound.channel].publish("message", said | origin)

    async def _serve_events(self, call: HttpCall) -> object:
        channel = self._index.known(call.request.query.get("channel", ""))
        return await self._messages[channel].serve(call.request)

    async def _serve_turns(self, call: HttpCall) -> object:
        channel = self._index.known(call.params["channel"])
        return await self._turns[channel].serve(call.request)

    async def _prompt(self, call: HttpCall) -> object:
        """Queue a prompt for the operator. The rules are skipped, since a preview may be cut."""
        prompt = await call.body(_Prompt)
        channel = self._index.known(prompt.channel)
        if runner := self._index.runners.get(channel):
            runner.check()
        key = channel, prompt.request_id
        if key not in self._asked:
            if len(self._asked) >= MOST_PROMPTS:
                raise TryLater(f"{MOST_PROMPTS} prompts are open already. Wait for their verdicts.")
            request = Request(
                id=new_id(),
                agent=f"{call.caller}@http",
                tool=excerpt(prompt.tool_name, 100),
                input=prompt.input,
                created=time.time(),
                note="It is asked from outside the room, so only yes or no gets back.",
                partial=True,
            )
            self._asked[key] = asyncio.get_running_loop().create_future()
            self._tasks.start(self._ask(key, request))
        return Sent((await asyncio.shield(self._asked[key]),))

    async def _ask(self, key: tuple[str, str], request: Request) -> None:
        def on_event(event: Event) -> None:
            """Learn the request's id, which the store may have changed."""
            if (
                isinstance(event, RequestOpened)
                and replace(event.request, id=request.id) == request
            ):
                self._asked[key].set_result(event.request.id)

        unsubscribe = self._events.subscribe(on_event)
        try:
            decision = await self._requests.ask(request)
        except StoreError as error:
            self._asked[key].set_exception(error)
            return
        finally:
            unsubscribe()
            del self._asked[key]
        allowed = decision.behavior == "allow"
        verdict = {"request_id": key[1], "behavior": "allow" if allowed else "deny"}
        self._messages[key[0]].publish("permission_verdict", verdict)
