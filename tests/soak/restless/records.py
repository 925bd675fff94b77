"""The evidence that a run gathers for the verdict. Times are seconds since the epoch."""

from dataclasses import dataclass, field


@dataclass
class Job:
    """A message to an agent. A line of it, such as `job-7 run`, tells the model what to do."""

    number: int
    kind: str
    sender: str
    to: str
    text: str
    sent: float
    accepted: bool = True
    """False while nothing shows that a model's call to write it was carried out."""
    awaited: bool = False
    answer: str | None = None
    """What the room gave to the operator who awaited it."""


@dataclass
class Exchange:
    """One request to a model server, and its reply."""

    agent: str
    asked: float
    answered: float | None = None
    purpose: str = "turn"
    """`turn`, `subagent`, `compaction`, or `aside` for a call such as naming the conversation."""
    prompt: str = ""
    """The newest prompt, or nothing if the model has already replied to it."""
    prompts: list[str] = field(default_factory=list)
    """All that the conversation holds from the user's side."""
    instructed: bool = True
    """Whether it holds the room's instructions."""
    said: str = ""
    tokens: int = 0
    recorded: bool = True
    """False if the CLI writes down the cost of such a call nowhere."""
    quoted: bool = False
    """Whether a later request holds this reply, which proves that the CLI received it."""


@dataclass
class Cut:
    """An act of the operator that may end an agent's turn, such as Escape or a restart."""

    agent: str
    act: str
    began: float
    ended: float


@dataclass
class Draft:
    agent: str
    text: str
    intact: bool = True
    """Whether the terminal still showed it when the operator came back."""
    submitted: float | None = None


@dataclass
class Evidence:
    # What the operator did and saw.
    jobs: dict[int, Job] = field(default_factory=dict)
    cuts: list[Cut] = field(default_factory=list)
    drafts: list[Draft] = field(default_factory=list)
    approved: set[str] = field(default_factory=set)
    """The files that the approved commands make."""
    stalls: list[str] = field(default_factory=list)
    garbled: list[str] = field(default_factory=list)
    # What the model servers and the machine show.
    exchanges: list[Exchange] = field(default_factory=list)
    made: set[str] = field(default_factory=set)
    """The files that commands made."""
    processes: list[str] = field(default_factory=list)
    # What the room claims.
    statuses: dict[int, str] = field(default_factory=dict)
    """The last status of each job's message."""
    tokens: dict[str, int] = field(default_factory=dict)
