"""Defines the actions that review, merge and remove agents' worktrees."""

from __future__ import annotations

from control_room.actions.action import Action, Row
from control_room.model import (
    FileChange,
    Message,
    Worktree,
)
from control_room.model.branches import (
    CheckResult,
    CheckStatus,
    DescribedBranch,
    MergePreview,
    PullRequestPreview,
)


class ListedWorktree(Worktree, frozen=True, kw_only=True):
    """Holds one line of the branch board. What git could not tell is None."""

    released: bool
    ahead: int | None = None
    """How many of its commits the project lacks."""
    behind: int | None = None
    dirty: bool | None = None
    """Whether it has uncommitted files."""
    conflicts: list[str] | None = None
    """The files in which a merge of its commits would conflict."""
    check: CheckStatus | None = None
    port: int | None = None
    merging: bool = False
    """Whether its merge is running, or in the queue."""
    problem: str | None = None
    """Why git could not tell."""


class ListWorktrees(Action[list[ListedWorktree]]):
    """List the worktrees, with those of released agents."""


class Diff(Action[list[FileChange]]):
    """List an agent's changes."""

    agent: str


class DescribeBranch(Action[DescribedBranch]):
    """Name an agent's branch, for a linked room that is about to fetch it."""

    agent: str


class Comment(Action[Message]):
    """Send an agent a review comment on one line."""

    agent: str
    file: str
    line: int
    text: str
    quoted: str = ""
    """The line as the diff shows it."""


class Verify(Action[CheckResult]):
    """Run the check on an agent's work."""

    agent: str
    progress: bool = False
    """Send the output as it comes."""


class ShowCheck(Action[CheckResult | None]):
    """Show the check that is running for an agent, or else the last one."""

    agent: str
    progress: bool = False
    """Send the output as it comes, and answer when the check has ended."""


class PreviewMerge(Action[MergePreview]):
    """Show the target, the commits, the check and the conflicts of a merge."""

    agent: str


class Merge(Action[str]):
    """Merge an agent's commits, if the result passes the check. A refusal changes nothing."""

    agent: str
    hand_over: bool = False
    """If it cannot be merged, ask the agent to mend that."""
    squash: bool = False
    message: str | None = None
    no_check: bool = False
    tip: str | None = None
    """The `tip` of the preview that was confirmed. If the branch has moved, nothing is merged."""
    progress: bool = False
    """Send the place in the queue, and the check's output as it comes."""


class HandOverMerge(Action[Message]):
    """Ask an agent to mend what stops its merge. Its work comes back to the inbox afterwards."""

    agent: str
    job: str


class PreviewPullRequest(Action[PullRequestPreview]):
    """Show what a pull request would push, and where to."""

    agent: str


class OpenPullRequest(Action[str]):
    """Push an agent's branch, and open a pull request with `gh`."""

    agent: str
    tip: str
    """The `tip` of the preview that was confirmed."""
    message: str | None = None
    """The title, and on further lines the body."""
    draft: bool = False


class ListLosses(Action[list[str]]):
    """List what removing an agent's worktree would destroy."""

    agent: str


class Clean(Action[list[str]]):
    """Remove an agent's worktree."""

    agent: str
    force: bool = False


ROWS = (
    Row("worktrees", ListWorktrees, panes=True, cli="worktrees"),
    Row("diff", Diff, panes=True, cli="diff"),
    Row("describebranch", DescribeBranch),
    Row("comment", Comment, cli="comment"),
    Row("merge", Merge, ends_with_caller=True, cli="merge"),
    Row("verify", Verify, panes=True, about="agent", cli="verify"),
    Row("showcheck", ShowCheck, panes=True, about="agent", ends_with_caller=True),
    Row("previewmerge", PreviewMerge),
    Row("handovermerge", HandOverMerge),
    Row("previewpr", PreviewPullRequest),
    Row("pr", OpenPullRequest, cli="pr"),
    Row("losses", ListLosses),
    Row("clean", Clean, cli="clean"),
)
