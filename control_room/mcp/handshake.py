"""Answers a client's opening questions, so that the SDK is loaded only once there is work.

Every agent starts a server, its CLI waits for the list of tools, and many never call one. The SDK
costs over a second and 60 MB, and this file needs only the standard library. What it does not know
goes to the SDK, after the handshake that it has already answered.
"""

from __future__ import annotations

import json
from typing import Any, BinaryIO

from control_room import __version__
from control_room.agents import mcp_server
from control_room.mcp import catalog
from control_room.mcp.options import Options

REPLAYED = "control-room:replayed"
"""The id under which the SDK gets the handshake. The client must not see a second answer."""
VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_NO_SUCH_METHOD = {"error": {"code": -32601, "message": "Method not found"}}
# Refusing `server/discover` makes a client shake hands. The revision that it probes for has no way
# to send a message unasked, which a channel needs.
_NOT_OFFERED = ("server/discover", "prompts/list", "resources/list", "resources/templates/list")


def wait(options: Options, source: BinaryIO, sink: BinaryIO) -> list[bytes]:
    """Answer the handshake, and return the lines for the SDK, or none if the client left."""
    backlog: list[bytes] = []
    for line in iter(source.readline, b""):
        message = _parsed(line)
        method = message.get("method")
        if method == "notifications/initialized":
            backlog.append(line)
            if options.bridges:
                return backlog
        elif "id" in message and (answer := _answer(message, options, greeted=bool(backlog))):
            if method == "initialize":
                backlog.append(json.dumps(message | {"id": REPLAYED}).encode())
            sink.write(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}).encode())
            sink.write(b"\n")
            sink.flush()
        elif "id" in message or method is None:
            return [*backlog, line]
    return []


def _parsed(line: bytes) -> dict[str, Any]:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}


def _answer(request: dict[str, Any], options: Options, *, greeted: bool) -> dict[str, Any] | None:
    match request:
        case {"method": "initialize", "params": {"protocolVersion": asked, "clientInfo": dict()}}:
            return None if greeted else {"result": _greeting(asked, options)}
        case {"method": "tools/list"} if greeted:
            return {"result": {"tools": catalog.TOOLS}}
        case {"method": "ping"}:
            return {"result": {}}
    return _NO_SUCH_METHOD if request.get("method") in _NOT_OFFERED else None


def _greeting(version: object, options: Options) -> dict[str, Any]:
    channel: dict[str, Any] = {"claude/channel": {}, "claude/channel/permission": {}}
    greeting = {
        "protocolVersion": version if version in VERSIONS else VERSIONS[-1],
        "serverInfo": {"name": mcp_server.NAME, "version": __version__},
        "capabilities": {"tools": {}} | ({"experimental": channel} if options.bridges else {}),
    }
    text = catalog.instructions(options)
    return greeting | {"instructions": text} if text else greeting
