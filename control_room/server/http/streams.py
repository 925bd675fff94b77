"""The routes for a program that works a channel from outside: its events, and its prompts."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict

import msgspec
from msgspec.structs import replace

from control_room.base.background import Tasks
from control_room.base.text import excerpt
from control_room.compose import Room
from control_room.model import Json, Message, Request, new_id
from control_room.model.events import Event, MessageChanged, RequestOpened, TurnEvent
from control_room.permissions.previews import read_preview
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
    def __init__(self, room: Room) -> None:
        self._room = room
        self._events: defaultdict[str, Stream] = defaultdict(Stream)
        self._turns: defaultdict[str, Stream] = defaultdict(Stream)
        self._published = ""
        self._asked: dict[tuple[str, str], asyncio.Future[str]] = {}
        """The room's id for each open prompt, once that is stored."""
        self._tasks = Tasks()
        self._unsubscribe = room.events.subscribe(self._follow)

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
        for stream in (*self._events.values(), *self._turns.values()):
            stream.close()

    def _follow(self, event: Event) -> None:
        if isinstance(event, MessageChanged) and event.new:
            self._publish(event.message)
        elif isinstance(event, TurnEvent) and event.channel in self._room.relay.directory.channels:
            self._turns[event.channel].publish("turn", event.data | {"agent": event.agent})

    def _publish(self, message: Message) -> None:
        """The records of a post come one after another, and the first stands for all."""
        if (inbound := message.meta.inbound) and message.post != self._published:
            self._published = message.post
            said = {"id": message.id, "sender": message.sender, "content": message.body}
            origin = {"meta": inbound.meta, "source": inbound.source}
            self._events[inbound.channel].publish("message", said | origin)

    async def _serve_events(self, call: HttpCall) -> object:
        channel = self._room.channel_index.known(call.request.query.get("channel", ""))
        return await self._events[channel].serve(call.request)

    async def _serve_turns(self, call: HttpCall) -> object:
        channel = self._room.channel_index.known(call.params["channel"])
        return await self._turns[channel].serve(call.request)

    async def _prompt(self, call: HttpCall) -> object:
        """It goes to the queue, and not to the rules first, since a preview may have been cut."""
        prompt = await call.body(_Prompt)
        channel = self._room.channel_index.known(prompt.channel)
        if link := self._room.channel_index.runners.get(channel):
            link.check()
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
        def follow(event: Event) -> None:
            """The store may give it another id."""
            if (
                isinstance(event, RequestOpened)
                and replace(event.request, id=request.id) == request
            ):
                self._asked[key].set_result(event.request.id)

        unsubscribe = self._room.events.subscribe(follow)
        try:
            decision = await self._room.requests.ask(request)
        except StoreError as error:
            self._asked[key].set_exception(error)
            return
        finally:
            unsubscribe()
            del self._asked[key]
        allowed = decision.behavior == "allow"
        verdict = {"request_id": key[1], "behavior": "allow" if allowed else "deny"}
        self._events[key[0]].publish("permission_verdict", verdict)
