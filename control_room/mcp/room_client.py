"""Calls the room's socket. Cancelling a call hangs up, which tells the room to stop waiting."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
from collections.abc import AsyncGenerator
from pathlib import Path
from typing import Any

from control_room.base.errors import NoRoomError, RoomError
from control_room.mcp.options import Options

_LONGEST_LINE = 32 << 20


class RoomClient:
    def __init__(self, options: Options) -> None:
        self.options = options

    async def call(self, op: str, **fields: object) -> Any:
        async with contextlib.aclosing(self.stream(op, **fields)) as lines:
            async for line in lines:
                return line["result"]
        raise NoRoomError(
            "The room stopped before it answered. Check what was done, once it is up."
        )

    async def stream(self, op: str, **fields: object) -> AsyncGenerator[dict[str, Any], None]:
        """Yield each line of the answer, until the room hangs up."""
        options = self.options
        caller = {"guest": options.name, "channel": options.channel, "pulls": bool(options.pull)}
        try:
            path = await asyncio.to_thread(self._socket)
            reader, writer = await asyncio.open_unix_connection(path, limit=_LONGEST_LINE)
        except (OSError, KeyError, ValueError):
            raise NoRoomError("No room is running. Start it with `control-room up`.") from None
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            writer.write(json.dumps({"op": op, **caller, **fields}).encode() + b"\n")
            while (line := await reader.readline()).endswith(b"\n"):
                if "error" in (answer := json.loads(line)):
                    raise RoomError(answer["error"])
                yield answer

    def _socket(self) -> str:
        """Read for each call, since the room may have been restarted from another login."""
        if self.options.address:
            return str(json.loads(Path(self.options.address).read_bytes())["socket"])
        return os.environ["CONTROL_ROOM_SOCKET"]
