"""Defines the records that every part of a room shares. Their JSON is what the commands print."""

from __future__ import annotations

import secrets
from typing import Any, Literal

from msgspec import Struct, convert, field, structs

from control_room.model.meta import MessageMeta
from control_room.model.turns import Mode, Usage

OPERATOR = "operator"
SYSTEM = "system"
RULE = "rule"
BUDGET = "Budget"
"""The tool of the request that asks to raise one."""
REACH = "Reach"
"""The tool of the request for a host that an agent's sandbox refused."""
GENERAL = "general"
EVERYONE = "*"

Json = dict[str, Any]
State = Literal["starting", "idle", "working", "blocked", "unknown", "exited"]
Activity = Literal[State, "asking", "waiting", "finished"]
"""A state, with the reasons for being idle told apart."""
Status = Literal["queued", "held", "delivering", "delivered", "answered", "failed", "dropped"]
WAITING: tuple[Status, ...] = ("queued", "held", "delivering")
TransportState = Literal["starting", "up", "down", "misconfigured"]
Hold = Literal["pause", "review", "loop", "stale"]

_ID_LETTERS = "abcdefghijkmnpqrstuvwxyz23456789"
ID_COUNT = 24 << 30


def spell_id(number: int) -> str:
    """Return a number as seven characters that are easy to read out, and never all digits."""
    return "".join([_ID_LETTERS[number >> shift & 31] for shift in (30, 25, 20, 15, 10, 5, 0)])


def new_id() -> str:
    return spell_id(secrets.randbelow(ID_COUNT))


class Message(Struct, frozen=True, kw_only=True):
    """Holds one recipient's copy of a post. A post to a channel has one for each member."""

    id: str
    post: str
    """Shared by all the records of one post."""
    sender: str = field(name="from")
    to: str
    channel: str | None = None
    """Without its `#`; None for a direct message."""
    thread: str | None = None
    body: str
    status: Status = "queued"
    reason: str | None = None
    """Why it waits, or why it failed."""
    created: float
    attempts: int = 0
    """How often it was handed to the recipient. Any hand-over after the first is marked."""
    hold: Hold | None = None
    """What holds it, while it is `held`."""
    priority: int = 0
    """The lowest goes first."""
    alone: bool = False
    """It never shares a prompt with another, so the turn that it starts is its own."""
    quiet: bool = False
    """It wakes nobody, and goes along with the next message that does."""
    unverified: bool = False
    """The sender's name is only its own claim."""
    original: str | None = None
    """What the sender wrote, if the operator edited it."""
    deadline: float | None = None
    """Until when the sender awaits an answer."""
    reply_to: str | None = None
    """The awaited message that this one answers."""
    chain: str | None = None
    """Shared by messages that led to one another with no human input."""
    hops: int = 0
    """Its place in that chain."""
    meta: MessageMeta = MessageMeta()


class Client(Struct, frozen=True, kw_only=True):
    """A program that takes part through the protocol socket."""

    name: str
    connected: bool = False
    cli: str | None = None
    person: bool = False
    """It says that a person is behind it."""
    polls: bool = False
    """It has never stayed connected, and asks for its mail."""


class TransportStatus(Struct, frozen=True, kw_only=True):
    channel: str
    transport: str
    state: TransportState
    detail: str = ""


Side = Literal["inside", "outside"]
"""Where a confined agent's call acts: within its sandbox, or beyond it."""


class Request(Struct, frozen=True, kw_only=True):
    """Holds something that an agent wants to do, and may not until it is decided."""

    id: str
    agent: str
    tool: str
    input: Json
    created: float
    cwd: str = ""
    """The folder that relative paths in the input start from."""
    subagent: str | None = None
    why: str | None = None
    """Says which `ask` rule matched, why a near rule missed, or why its input is partial."""
    note: str | None = None
    """What its CLI does instead, if it cannot simply apply an edit or pass on a reason."""
    partial: bool = False
    """The input may not be all of the call, so no rule allows it and it cannot be edited."""
    task: str | None = None
    """The task that the agent was doing, as in `#5 Cart`."""
    sandbox: Side | None = None
    """None if the agent is not confined, or the call is no command."""
    cli: str | None = None
    """The agent's CLI, whose spec says what the keys of the input mean."""
    by_hand: bool = False
    """No rule could be offered when it opened, so its card has no "always". It is not stored."""


class Decision(Struct, frozen=True, kw_only=True):
    """Says how a request ended. `withdrawn` means that nobody here decided it."""

    behavior: Literal["allow", "deny", "withdrawn"]
    by: str
    surface: str = ""
    """Where the answer was given, such as `ui` or `cli`."""
    input: Json | None = None
    """The edited input, if the operator changed it."""
    message: str | None = None
    rule: str | None = None
    """The rule that decided, or that the operator added with this answer."""

    def explanation(self) -> str:
        """Return what the agent is told about a denial."""
        who = "The operator" if self.by == OPERATOR else "Control Room"
        return f"{who} denied this: {self.message}" if self.message else f"{who} denied this."


class AuditEntry(Struct, frozen=True, kw_only=True):
    id: str
    agent: str
    tool: str
    input: Json
    edited_input: Json | None
    decision: str
    by: str
    rule: str | None
    surface: str
    reason: str | None
    cwd: str
    decided: float
    cli: str | None = None

    def as_decision(self) -> Decision:
        """Return the decision that this records. Raises ValueError if it names none."""
        fields = {"behavior": self.decision, "input": self.edited_input, "message": self.reason}
        return convert(structs.asdict(self) | fields, Decision)


class KeptRule(Struct, frozen=True, kw_only=True):
    """An allow rule that the operator added while answering a request."""

    id: str
    rule: str
    agent: str | None
    """None is every agent."""
    created: float


class Turn(Struct, frozen=True, kw_only=True):
    """One stretch of an agent's work, from a prompt to its final text."""

    id: str
    agent: str
    status: Literal["working", "ok", "error", "interrupted", "cut off"] = "working"
    input: str
    output: str = ""
    messages: tuple[str, ...] = ()
    """The ids of the messages that started it."""
    started: float
    ended: float | None = None
    channel: str | None = None
    """That of the message that started it."""
    mode: Mode = "single-threaded"
    session: str | None = None
    usage: Usage | None = None


class Conversation(Struct, frozen=True, kw_only=True):
    """A summary of the messages that share a THREAD."""

    thread: str
    people: tuple[str, ...]
    posts: int
    updated: float


class Leftover(Struct, frozen=True, kw_only=True):
    """Work that a stopped room left unfinished, and that waits for the operator's word."""

    kind: Literal["message", "turn"]
    id: str
    agent: str
    text: str
    created: float


class Worktree(Struct, frozen=True, kw_only=True):
    agent: str
    path: str
    """The project's folder in it, where the agent works."""
    top: str
    branch: str
    base: str
    """The commit that it started from."""
    sandboxed: bool = False
    """Whether an agent under `sandbox:` has worked in it."""

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.branch}"


class FetchedBranch(Worktree, frozen=True, kw_only=True):
    """The branch of an agent in a linked room. It is as a worktree whose folder is gone."""

    @property
    def ref(self) -> str:
        return f"refs/remotes/{self.branch}"


class FileChange(Struct, frozen=True):
    path: str
    added: int
    removed: int
    patch: str
    renamed_from: str | None = None


class Neighbour(Struct, frozen=True):
    """Another running room of this user."""

    name: str
    config: str
    pending: int


class AgentSummary(Struct, frozen=True, kw_only=True):
    """What an agent is doing, for a surface that does not draw its pane."""

    name: str
    state: State
    detail: str
    waits_in_pane: bool
    """It is at a dialog that is no request, such as its CLI's question about trust."""
    activity: Activity = "unknown"
    waits_for: tuple[str, ...] = ()
    """The teammates whose answers or tasks it waits for."""
    cli: str = ""
    """It is empty for a plain pane."""
