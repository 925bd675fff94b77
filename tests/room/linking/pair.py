"""Two rooms' relays, boards and databases in this process, joined by a link that a test can cut."""

import asyncio
import contextlib

import msgspec

from control_room.base.background import Tasks
from control_room.model import SYSTEM
from control_room.model.events import LinkChanged
from control_room.model.links import Peer
from control_room.relay.draft import Draft
from control_room.relay.relay import Relay
from control_room.relay.steering import Steering
from control_room.room.board.board import Board
from control_room.room.board.graph import TaskGraph
from control_room.room.board.linked import LinkedTasks
from control_room.room.linking.mail.linked_mail import LinkedMail
from control_room.room.linking.wire import by_tag, decode
from tests.support.parts import parts


async def until(condition):
    while not (value := condition()):
        await asyncio.sleep(0.002)
    return value


async def claims(room, frame):
    """Have the other room send a frame of its own making."""
    await room.end.take(msgspec.json.encode(frame))


async def _no_outbox(name):
    pass


class End:
    """Stands in for one room's `Links`. Frames are encoded and decoded as on a real wire."""

    def __init__(self, events, peer):
        self.events, self.peer, self.handlers = events, peer, {}
        self.sent = asyncio.Queue()
        self.is_listed = True

    def peers(self):
        return [self.peer] * self.is_listed

    def receive(self, kind, sender, handler):
        if sender == ("far" if self.peer.linked else "near"):
            self.handlers[kind] = handler

    def send(self, name, frame):
        self.sent.put_nowait(msgspec.json.encode(frame))

    async def drain(self, name):
        pass

    async def take(self, line):
        frame = decode(line, by_tag(*self.handlers))
        await self.handlers[type(frame)](self.peer, frame)

    def become(self, state, **fields):
        self.peer = msgspec.structs.replace(
            self.peer, state=state, connected=state == "up", **fields
        )
        self.sent = asyncio.Queue()
        self.events.emit(LinkChanged(self.peer))


class Room:
    def __init__(self, made, peer):
        self.store, self.events, self.warnings = made.store, made.events, made.warnings
        warn = made.warnings.__setitem__
        self.relay = Relay(made.store, made.events, made.settings.value, warn, _no_outbox)
        self.steering = Steering(self.relay, made.store, made.events)
        self.graph = TaskGraph()
        self.board = Board(self.graph, made.roster, self.relay, made.store, made.events)
        self.end = End(made.events, peer)
        tasks, agents = LinkedTasks(self.board), made.roster.settings
        self.linked = LinkedMail(self.end, self.relay, tasks, agents, made.store, made.events, warn)

    async def send(self, sender, to, text, **fields):
        return (await self.relay.send(Draft(sender, to, text, **fields)))[0]

    def mail(self, name):
        return self.relay.open_messages.waiting(name)

    async def gets(self, name, text=""):
        """Wait for a message with this text, and have the agent take it."""
        found = await until(lambda: [m for m in self.mail(name) if text in m.body and not m.hold])
        self.relay.record_handover(name, found[:1])
        self.relay.receipt(name, found[:1])
        await self.board.change(SYSTEM, lambda change: None)
        return found[0]

    async def outcome(self, message):
        await until(lambda: not self.relay.open_messages.get(message.id))
        return await self.store.message(message.id)

    async def reason(self, message, text):
        await until(lambda: text in (self.relay.open_messages.get(message.id).reason or ""))

    async def task(self, id, status, problem=None):
        def reached():
            task = self.graph.find(id)
            return task and (task.status, task.problem) == (status, problem) and task

        return await until(reached)


class Pair:
    """`shop` has Lead and Bob, and links `gpu`, which has Dev and Ann."""

    def __init__(self, shop, gpu):
        self.shop, self.gpu = shop, gpu
        self._carrying = Tasks()

    def connect(self, **frames):
        """Bring the link up. `shop=3` loses all that shop sends after its third frame."""
        for room in (self.shop, self.gpu):
            room.end.become("up")
        for name, other in (("shop", self.gpu), ("gpu", self.shop)):
            sent = getattr(self, name).end.sent
            self._carrying.start(self._carry(sent, other.end, frames.get(name, 1 << 30)))

    async def _carry(self, sent, end, most):
        for _ in range(most):
            await end.take(await sent.get())

    async def connected(self):
        self.connect()
        for room in (self.shop, self.gpu):
            await until(lambda room=room: room.relay.directory.linked[room.end.peer.name].up)

    async def cut(self):
        await self._carrying.close()
        for room in (self.shop, self.gpu):
            room.end.become("down")


@contextlib.asynccontextmanager
async def _room(folder, agents, settings, peer):
    folder.mkdir()
    team = ", ".join(f"{name}: {{cli: claude}}" for name in agents)
    async with parts(folder, f"agents: {{{team}}}\n{settings}") as made:
        room = Room(made, peer)
        await room.relay.open()
        await room.linked.open()
        for name in agents:
            room.relay.add_feed(name)
        try:
            yield room
        finally:
            room.linked.close()
            await room.relay.close()
        assert not any(room.warnings.values())


@contextlib.asynccontextmanager
async def paired(folder, shop="", gpu=""):
    far, near = Peer(name="gpu", id="f"), Peer(name="shop", id="n", linked=False)
    async with (
        _room(folder / "shop", ["Lead", "Bob"], shop, far) as near_room,
        _room(folder / "gpu", ["Dev", "Ann"], gpu, near) as far_room,
    ):
        pair = Pair(near_room, far_room)
        try:
            yield pair
        finally:
            await pair.cut()
