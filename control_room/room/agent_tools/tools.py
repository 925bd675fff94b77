"""What the MCP tools do. Each is a typed call that runs itself, and none can decide a request."""

from __future__ import annotations

import asyncio
import uuid
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal

import msgspec

from control_room.base.durations import seconds
from control_room.base.errors import RoomError, UsageError
from control_room.base.text import excerpt, suggestion
from control_room.model import OPERATOR, Json, Message
from control_room.relay import commands, continuity
from control_room.relay.draft import Draft
from control_room.relay.envelope import LONGEST_BODY
from control_room.room.clients.mailboxes import CLAIM_LASTS, RECEIPT_WAIT, shown
from control_room.room.team.spawning import describe_start
from control_room.vendors import CLIS

if TYPE_CHECKING:
    from control_room.compose import Room

_TOOLS: dict[str, type[Tool]] = {}
_ADDED_BY_CLIS = {name for cli in CLIS.values() for name in cli.added_arguments}


@dataclass(frozen=True)
class User:
    """Who calls a tool: a pane, or a client from outside."""

    room: Room
    name: str
    channel: str | None = None
    """The channel that its server was started for."""
    carries: list[str] = field(default_factory=list)
    """The messages in the answer, for which a receipt is due."""

    @property
    def outside(self) -> bool:
        return self.name in self.room.relay.directory.outside

    def draft(self, to: str, text: str, thread: str | None, wait: float | None = None) -> Draft:
        return Draft(self.name, to, text, thread, wait, unverified=self.outside)

    def unread(self) -> list[Message]:
        """In a pane, a message that is to start a turn of its own still does, unless awaited."""
        found = self.room.mailboxes.unread(self.name)
        return [m for m in found if self.outside or m.deadline or not m.alone]

    def unhandled(self) -> list[Message]:
        """With what a bridge was sent, since a client may have ignored that."""
        return self.room.claude_sessions.unconfirmed(self.name) + self.unread()

    async def take(self, messages: list[Message]) -> None:
        self.carries.extend(message.id for message in messages)
        await self.room.mailboxes.claim(messages, RECEIPT_WAIT, f"{self.name} is fetching it")


class Tool(msgspec.Struct, forbid_unknown_fields=True):
    called: ClassVar[str] = ""

    def __init_subclass__(cls) -> None:
        if not cls.__name__.startswith("_"):
            _TOOLS[cls.called or cls.__name__.lower()] = cls

    async def run(self, user: User) -> object:
        raise NotImplementedError


def decode(name: str, arguments: Json) -> Tool:
    if name not in _TOOLS:
        raise UsageError(f"There is no tool {excerpt(name)!r}.{suggestion(name, _TOOLS)}")
    # Models often give null for what they leave out.
    given = {k: v for k, v in arguments.items() if v is not None and k not in _ADDED_BY_CLIS}
    try:
        return msgspec.convert(given, _TOOLS[name])
    except msgspec.ValidationError as error:
        raise UsageError(f"The arguments of {name} are wrong: {error}.") from None


def receipt_for(post: list[Message]) -> Json:
    fates = [{"to": m.to, "status": m.status, "reason": m.reason} for m in post]
    return {"id": post[0].id, "recipients": fates}


# Messages


class Send(Tool):
    to: str
    text: str
    thread: str | None = None
    wait: str | bool = msgspec.field(default=False, name="await")

    async def run(self, user: User) -> object:
        wait = self._seconds()
        post = await user.room.relay.send(user.draft(self.to, self.text, self.thread, wait))
        return receipt_for(post) if wait is None else await _answer(user, post[0])

    def _seconds(self) -> float | None:
        if isinstance(self.wait, bool) or not self.wait:
            return 0 if self.wait else None
        if self.wait.strip().isdigit():  # Elsewhere that is milliseconds, which no model means.
            raise UsageError(f"await needs a unit, such as {self.wait.strip()}s.")
        try:
            return seconds(self.wait)
        except ValueError as error:
            raise UsageError(f"await: {error}") from None


async def _answer(user: User, question: Message) -> Json:
    """If the caller stops waiting, the answer comes as an ordinary message."""
    room = user.room
    answer = room.relay.awaits.listen(question, consume=user.name in room.claude_sessions)
    # Two callers that each block on the other would sit out their timeouts.
    awaited = asyncio.create_task(room.mailboxes.wait_for(user.name, lambda m: bool(m.deadline)))
    try:
        await asyncio.wait([answer, awaited], return_when=asyncio.FIRST_COMPLETED)
    finally:
        awaited.cancel()
        answer.cancel()
    if answer.cancelled():
        note = (
            f"Sent, and not answered yet. {awaited.result().sender} is waiting for you, so call "
            "inbox. Your own answer will come as a message."
        )
        return {"id": question.id, "status": "waiting", "note": note}
    await user.take([m for m in room.mailboxes.unread(user.name) if m.id == answer.result().id])
    return {"id": question.id, "status": "answered", "answer": shown(answer.result())}


class Inbox(Tool):
    async def run(self, user: User) -> object:
        waiting, space = user.unhandled(), LONGEST_BODY
        batch: list[Message] = []
        for message in waiting:
            space -= len(message.body) + 200
            if batch and space < 0:
                break
            batch.append(message)
        await user.take(batch)
        return {"messages": [shown(m) for m in batch], "more": len(waiting) - len(batch)}


class Pending(Tool):
    async def run(self, user: User) -> object:
        waiting = user.room.mailboxes.claimed(user.name) + user.unread()
        return [
            {"id": m.id, "from": m.sender, "begins": excerpt(m.body, 100)}
            | {"status": "pending" if m.status == "queued" else "in-flight"}
            for m in waiting
        ]


class NextMessage(Tool):
    called = "next-message"

    async def run(self, user: User) -> object:
        first = user.unread()[:1]
        await user.room.mailboxes.claim(first, CLAIM_LASTS, f"claimed by {user.name}")
        return {"message": shown(first[0]) if first else None}


class Done(Tool):
    id: str

    async def run(self, user: User) -> object:
        if not user.room.mailboxes.settle(user.name, [self.id]):
            raise _not_claimed(self.id)
        return f"Message {self.id} is handled."


def _not_claimed(id: str) -> RoomError:
    return RoomError(f"You hold no message {excerpt(id)!r}. The tool `pending` lists yours.")


# The team


class Who(Tool):
    async def run(self, user: User) -> object:
        room = user.room
        agents = [
            {"name": a.name, "cli": a.cli or None, "state": a.state, "role": a.settings.role}
            for a in room.roster
        ]
        return {
            "you": user.name,
            "person": OPERATOR,
            "agents": agents,
            "worktrees": list(room.worktrees.trees.values()),
            "outside": [client.name for client in room.clients.clients()],
            "channels": {
                f"#{name}": list(who) for name, who in room.relay.directory.channels.items()
            },
        }


class Spawn(Tool):
    name: str
    cli: str
    task: str = ""
    model: str | None = None
    cwd: str | None = None
    role: str | None = None
    worktree: bool | None = None
    base: str | None = None

    async def run(self, user: User) -> object:
        wish = commands.Spawn(**msgspec.structs.asdict(self))
        return describe_start(await user.room.spawning.spawn(user.name, wish))


class Release(Tool):
    """agent-relay and the pull queue each have a tool of this name."""

    name: str = ""
    id: str = ""

    async def run(self, user: User) -> object:
        if bool(self.name) == bool(self.id):
            raise UsageError(
                "Give either `name`, to close an agent, or `id`, to put a message back."
            )
        if self.name:
            return f"Released {await user.room.spawning.release(user.name, self.name)}."
        mailboxes = user.room.mailboxes
        if not (held := [m for m in mailboxes.claimed(user.name) if m.id == self.id]):
            raise _not_claimed(self.id)
        mailboxes.give_back(held)
        return f"Message {self.id} is back in the queue."


class Continuity(Tool):
    action: Literal["save", "load", "uncertain"]
    content: str = ""

    async def run(self, user: User) -> object:
        # A pane that is later given a client's name must not take these for its own notes.
        owner, intake = f"{user.name} (outside)" if user.outside else user.name, user.room.commands
        if self.action == "load":
            notes = await user.room.notes.load(owner)
            return continuity.render(notes) if notes else continuity.NOTHING
        if not self.content.strip():
            raise UsageError("There is nothing to save. Put the notes in `content`.")
        command, source = commands.Continuity(self.action, self.content), f"mcp:{uuid.uuid4().hex}"
        await intake.carry_out(owner, command, source, self.content, can_wait=False)
        return "Saved."
