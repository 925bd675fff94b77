"""An ACP agent on the SDK, which does what the last line of each prompt says.

It appends what it is sent to `acp.log` in its folder. Its arguments name its oddities.
"""

import asyncio
import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

from acp import RequestError, stdio_streams
from acp.connection import Connection

ODD = sys.argv[1:]
OPTIONS = [
    {"optionId": kind, "kind": kind, "name": kind}
    for kind in ("allow_always", "reject_always", "reject_once", "allow_once")
]
MODES = {"currentModeId": "ask", "availableModes": [{"id": "ask"}, {"id": "plan"}]}


def log(**fields):
    with Path("acp.log").open("a") as file:
        print(json.dumps(fields), file=file)


class Scripted:
    def __init__(self):
        self.cancelled = asyncio.Event()
        self.dollars = 0

    async def handle(self, method, params, is_notification):
        log(method=method, pid=os.getpid(), **params)
        match method:
            case "initialize":
                return {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}
            case "session/new" if "login" in ODD and not Path("logged-in").exists():
                raise RequestError.auth_required()
            case "session/new":
                return {"sessionId": uuid.uuid4().hex, "modes": MODES}
            case "session/load" if Path("lost").exists():
                raise RequestError.internal_error()
            case "session/load":
                await self.say("Replayed history.")
            case "session/cancel":
                self.cancelled.set()
            case "session/prompt":
                self.cancelled.clear()
                order = params["prompt"][-1]["text"].rpartition("]: ")[2]
                stop = await self.obey(*order.partition(" ")[::2])
                self.dollars += 0.25
                cost = {"amount": self.dollars, "currency": "USD"}
                await self.update("usage_update", used=50, size=100, cost=cost)
                usage = {"inputTokens": 10, "outputTokens": 5, "totalTokens": 15}
                return {"stopReason": stop or "end_turn", "usage": usage}
        return {}

    async def obey(self, verb, rest):
        match verb:
            case "say":
                print("Loading plugins...", flush=True)
                for piece in ("Said", " \x1b[31m", rest, ".\n", "✓ done"):
                    await self.say(piece)
            case "ask":
                request = {"sessionId": "s", "options": OPTIONS} | json.loads(rest)
                answer = await self.rpc.send_request("session/request_permission", request)
                await self.say(answer["outcome"].get("optionId", "cancelled"))
            case "wait":
                await self.say("Half a senten")
                await self.cancelled.wait()
                return "cancelled"
            case "die":
                subprocess.Popen(["sleep", "601"])  # It holds the output open.
                print("out of memory", file=sys.stderr, flush=True)
                os._exit(3)
            case "hang":
                await self.say("Hanging.")
                await asyncio.Event().wait()
            case "fail":
                raise RequestError(-32603, rest)
            case "stop":
                return rest
        return None

    async def say(self, text):
        await self.update("agent_message_chunk", content={"type": "text", "text": text})

    async def update(self, kind, **fields):
        update = {"sessionUpdate": kind, **fields}
        await self.rpc.send_notification("session/update", {"sessionId": "s", "update": update})

    async def run(self):
        reader, writer = await stdio_streams()
        self.rpc = Connection(self.handle, writer, reader)
        await self.rpc.main_loop()


asyncio.run(Scripted().run())
