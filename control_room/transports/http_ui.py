"""Backs a channel for your own page or program: in by the send route, out by `/ui/events`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from control_room.model import Json
from control_room.transports.interface import Transport, TransportContext, read_options
from control_room.transports.records import EditArgs, Outcome, PermissionArgs, ReplyArgs, Sent
from control_room.transports.routes import HttpCall, Route
from control_room.transports.sse import Stream, frame


class Options(msgspec.Struct):
    """Accepts no keys, since this transport has no options."""


class HttpUi(Transport):
    kind = "http-ui"

    def __init__(self, options: Mapping[str, Any]) -> None:
        read_options(options, Options)
        self._channel = ""
        self._stream = Stream()
        self._prompts: dict[str, Json] = {}

    async def start(self, context: TransportContext) -> None:
        self._channel = context.channel
        self._stream = Stream(keeps_unheard=True)
        context.remark(context.http_url or "the HTTP port is not open")

    async def stop(self) -> None:
        self._stream.close()

    async def reply(self, args: ReplyArgs) -> Sent:
        said = {"id": args.id, "text": args.text, "files": args.files, "sender": args.sender}
        self._stream.publish("reply", said)
        return Sent((args.id,))

    async def edit(self, args: EditArgs) -> None:
        self._stream.publish("edit", {"id": args.message_id, "text": args.text})

    async def send_permission(self, args: PermissionArgs) -> Sent:
        prompt = self._prompts[args.request_id] = msgspec.structs.asdict(args)
        if self._stream.subscribers:  # Else the next one gets it as part of the present.
            self._stream.publish("permission", prompt)
        return Sent((args.request_id,))

    async def permission_settled(self, outcome: Outcome) -> None:
        self._prompts.pop(outcome.request_id, None)
        self._stream.publish("permission_settled", outcome)

    def routes(self) -> Sequence[Route]:
        return [Route("GET", "/ui/events", self._events, "read", stream=True)]

    async def _events(self, call: HttpCall) -> object:
        if call.request.query.get("channel", "").removeprefix("#").casefold() != self._channel:
            return None
        present = [frame("permission", prompt) for prompt in self._prompts.values()]
        return await self._stream.serve(call.request, present)
