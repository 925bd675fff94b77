"""Exchanges JSON-RPC messages with a running ACP agent.

This is the only module that imports the SDK, which takes a second to load. Messages stay plain
JSON. The SDK's models drop what they cannot read, and a request with a part dropped could pass a
rule that the whole request would not.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import re
from collections.abc import Awaitable, Callable
from typing import Protocol

from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection

from control_room import __version__
from control_room.agents.acp.errors import AgentGone, AgentRefusal
from control_room.base.text import excerpt
from control_room.model import Json
from control_room.terminal.piped import Piped

_STRAY_LINES_SHOWN = 5
_MOST_STRAY_LINES = 10_000
"""A program that prints so many lines in a row with no message is given up."""
_SURROGATE = re.compile("[\ud800-\udfff]")


class Listener(Protocol):
    """Takes what an agent sends unasked."""

    def updated(self, update: Json) -> None: ...

    def decide(self, request: Json) -> Awaitable[Json]: ...

    def printed(self, line: str) -> None:
        """Take a line of output that is no message."""


class AgentConnection:
    """Sends requests to one agent's process, and passes on what that process sends."""

    def __init__(self, job: Piped, input: asyncio.WriteTransport, listener: Listener) -> None:
        self._listener = listener
        self._lines = _Lines(job, input, listener.printed)
        self._rpc = Connection(self._handle, self._lines)

    @property
    def is_open(self) -> bool:
        return self._lines.is_open

    async def initialize(self) -> Json:
        """Return what the agent says of itself. It is offered no files and no terminals."""
        client = {"name": "control-room", "version": __version__}
        answer = await self.request(
            "initialize", protocolVersion=PROTOCOL_VERSION, clientCapabilities={}, clientInfo=client
        )
        if (version := answer.get("protocolVersion")) != PROTOCOL_VERSION:
            spoken = excerpt(str(version))
            raise AgentRefusal(f"it speaks version {spoken}, and not version {PROTOCOL_VERSION}")
        return answer

    async def request(self, method: str, **params: object) -> Json:
        """Return the agent's answer. Raise AgentRefusal for an error, and AgentGone for none."""
        try:
            answer = await self._rpc.send_request(method, params)
        except RequestError as error:
            details = f" {json.dumps(error.data, ensure_ascii=False)}" if error.data else ""
            login = error.code == RequestError.auth_required().code
            raise AgentRefusal(excerpt(f"{error}{details}", 600), needs_login=login) from None
        except ConnectionError:
            raise AgentGone from None
        return answer if isinstance(answer, dict) else {}

    async def notify(self, method: str, **params: object) -> None:
        with contextlib.suppress(ConnectionError):  # The open request reports that.
            await self._rpc.send_notification(method, params)

    async def close(self) -> None:
        await self._rpc.close()

    async def _handle(self, method: str, params: object, is_notification: bool) -> Json | None:
        match method, params:
            case "session/update", {"update": dict(update)}:
                self._listener.updated(update)
            case "session/request_permission", _ if not is_notification:
                return await self._listener.decide(params if isinstance(params, dict) else {})
            case _ if not is_notification:
                raise RequestError.method_not_found(method)
        return None


class _Lines:
    """Serves as the SDK's transport. Unlike the SDK's own, it reports lines that are no message."""

    def __init__(
        self, job: Piped, input: asyncio.WriteTransport, printed: Callable[[str], None]
    ) -> None:
        self._output = job.lines()
        self._input = input
        self._printed = printed
        self._shown = 0

    @property
    def is_open(self) -> bool:
        return not self._input.is_closing()

    async def send(self, message: Json) -> None:
        if self.is_open:
            self._input.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Json | None:
        strays = 0
        async for line in self._output:
            text = line.decode(errors="replace")
            if message := read_message(text):
                return message
            if text.strip() and self._shown < _STRAY_LINES_SHOWN:
                self._shown += 1
                self._printed(text)
            if (strays := strays + 1) > _MOST_STRAY_LINES:
                break
        await self.close()
        return None

    async def close(self) -> None:
        self._input.close()


def read_message(line: str) -> Json | None:
    """Return the JSON-RPC message in a line, or None. It holds nothing that SQLite would refuse."""
    try:
        whole = json.dumps(json.loads(line, parse_constant=str), ensure_ascii=False)
        message = json.loads(_SURROGATE.sub("\ufffd", whole), parse_constant=str)
    except (ValueError, RecursionError):
        return None
    match message:
        case {"method": str()} | {"id": _, "result": _} | {"id": _, "error": dict()}:
            return dict(message)
    return None
