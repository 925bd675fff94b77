"""An example transport. It connects to a chat server that speaks JSON lines on a Unix socket.

    channels:
      desk: {transport: lines, socket: /tmp/chat.sock}

In:  {"id": "1", "user": "ann", "chat": "7", "text": "Hello"}
     {"user": "ann", "request": "abc1234", "allow": true}
Out: {"chat": "7", "text": "Hi"}, {"request": "abc1234", ...}, {"settled": "abc1234", ...}

Whoever can write to that server can decide requests. A real transport checks who is speaking.
"""

import asyncio
import json

import msgspec

from control_room.transports import (
    InboundMessage,
    Refused,
    Sent,
    StoreError,
    Transport,
    TransportError,
    TryLater,
    Verdict,
    read_options,
)


class Options(msgspec.Struct):
    socket: str


class Lines(Transport):
    kind = "lines"

    def __init__(self, options):
        self.path = read_options(options, Options).socket
        self.writer = None

    async def start(self, context):
        try:
            reader, self.writer = await asyncio.open_unix_connection(self.path)
        except OSError:
            raise TransportError(f"Nothing listens on {self.path}. Start the server.") from None
        context.run(self.listen(reader, context))

    async def stop(self):
        if self.writer:
            self.writer.close()

    async def reply(self, args):
        await self.write(chat=args.meta.get("chat_id"), text=args.text)
        return Sent((args.id,))

    async def send_permission(self, args):
        await self.write(request=args.request_id, agent=args.agent, input=args.input)
        return Sent((args.request_id,))

    async def permission_settled(self, outcome):
        await self.write(settled=outcome.request_id, behavior=outcome.behavior)

    async def listen(self, reader, context):
        async for line in reader:
            try:
                await self.take(json.loads(line), context)
            except (Refused, TryLater, StoreError) as error:
                await self.write(error=str(error))
        raise TransportError("The server hung up.")

    async def take(self, said, context):
        if "request" in said:
            behavior = "allow" if said["allow"] is True else "deny"
            verdict = Verdict(request_id=said["request"], behavior=behavior, by=said["user"])
            await context.emit_verdict(verdict)
        else:
            meta = {"chat_id": said["chat"]}
            message = InboundMessage(content=said["text"], sender=said["user"], meta=meta)
            await context.emit(message, key=said["id"])

    async def write(self, **fields):
        self.writer.write(json.dumps(fields).encode() + b"\n")
        await self.writer.drain()
