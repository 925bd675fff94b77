"""Defines the results of checks, and what is known about an agent's branch before it is merged."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, Struct

MOST_UNCOMMITTED = 100
MOST_HISTORY = 2000
CommitId = Annotated[str, Meta(pattern=r"\A[0-9a-f]{40,64}\Z")]
CheckStatus = Literal["running", "passed", "failed", "stale"]
CHECK_SYMBOLS: dict[CheckStatus, str] = {
    "running": "…",
    "passed": "✓",
    "failed": "✗",
    "stale": "~",
}


class CheckResult(Struct, frozen=True, kw_only=True):
    """Holds one run of `worktrees.check`."""

    agent: str
    command: str
    status: CheckStatus
    outcome: str = ""
    """How it ended, as the words after "The check", such as `failed with status 1`."""
    output: str = ""
    """The end of what it printed."""
    confined: bool = False
    started: float
    ended: float | None = None

    def describe(self) -> str:
        """Return a sentence that says how the check stands."""
        if self.status == "running":
            return f"The check `{self.command}` is running."
        since = " The files have changed since." if self.status == "stale" else ""
        return f"The check `{self.command}` {self.outcome}.{since}"


class MergePreview(Struct, frozen=True, kw_only=True):
    """Holds what merging an agent's branch would do."""

    agent: str
    source: str
    target: str
    tip: str
    """The latest of the commits."""
    commits: list[str]
    """Each as a short hash and a subject, oldest first."""
    conflicts: list[str] | None
    """The files that would conflict, or None if git cannot tell without merging."""
    command: str | None = None
    """The check that would run on the merged result."""
    check: CheckStatus | None = None
    """How the check stands in the agent's own folder."""
    queue: list[str] = []
    """The agents whose merges come first."""
    obstacle: str | None = None
    """Why it cannot be merged as it is, other than a conflict."""
    job: str | None = None
    """What the agent could be asked to do about the obstacle or the conflict."""


class DescribedBranch(Struct, frozen=True, kw_only=True):
    """Holds what a room that links this one must know to fetch an agent's work."""

    branch: Annotated[str, Meta(max_length=1000)]
    uncommitted: Annotated[list[str], Meta(max_length=MOST_UNCOMMITTED)]
    obstacle: str | None = None
    """Why the branch may not hold all of the work."""
    history: Annotated[list[CommitId], Meta(max_length=MOST_HISTORY)] = []
    """Its latest commits, which tell a clone of the project from another repository."""


class PullRequestPreview(Struct, frozen=True, kw_only=True):
    """Holds what opening a pull request would push, and where to."""

    agent: str
    source: str
    target: str
    remote: str
    url: str
    tip: str
    commits: list[str]
    check: CheckStatus | None = None
