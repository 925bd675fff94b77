"""Merges an agent's commits into what the project has checked out."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from control_room.git.branches import commits_between
from control_room.git.programs import LIST_DRIVERS, risky_drivers
from control_room.git.run import GitError, GitFailed, ask, entries, git, printable
from control_room.git.state import (
    branch_of,
    checkout_of,
    commit_of,
    head,
    is_ancestor,
    modified,
    operation_in_progress,
    some,
    uncommitted,
)
from control_room.model import Worktree
from control_room.model.branches import MOST_HISTORY, MOST_UNCOMMITTED, DescribedBranch

# These override `branch.NAME.mergeoptions` and the like where they would leave a merge half done.
# The user's rules on fast-forwards, signing and hooks still apply.
_OPTIONS = (
    *("--quiet", "--no-edit", "--no-autostash"),
    *("--no-overwrite-ignore", "--no-rerere-autoupdate"),
)
_COMMIT = ("--commit", "--no-squash")
_SQUASH = ("--no-commit", "--squash", "--ff")
_HOOKS = (
    *("pre-merge-commit", "pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"),
    *("post-merge", "post-index-change", "reference-transaction", "pre-auto-gc"),
)


class MergeRefused(GitError):
    """Reports a merge that changed nothing, for a cause that the user must remove."""

    def __init__(self, why: str) -> None:
        super().__init__(f"Nothing was merged: {why}")
        self.why = why


class TargetMoved(MergeRefused):
    """Reports that the project's branch has other commits than when the merge was planned."""


class NotMerged(MergeRefused):
    """Reports a merge that changed nothing.

    `job` is what the agent could be asked to do about it.
    """

    def __init__(self, why: str, job: str) -> None:
        super().__init__(why)
        self.job = job


class Plan(NamedTuple):
    """Holds one merge, pinned to the commits that were looked at."""

    checkout: Path
    target: str
    before: str
    """The target's commit."""
    source: str
    tip: str
    commits: list[str]
    squash: bool = False
    message: str | None = None


def plan_merge(project: Path, tree: Worktree) -> Plan:
    """Return the merge of an agent's commits. Raises GitError if something stands in its way."""
    before = head(project)
    checkout = checkout_of(project)
    if checkout is None:
        raise MergeRefused(
            f"{project} is a bare repository, and no worktree has {branch_of(project)} checked "
            "out. Add one with `git worktree add`."
        )
    target = _target_branch(checkout)
    source = source_branch(tree)
    tip = (
        commit_of(checkout, tree.ref if source == tree.branch else f"refs/heads/{source}") or before
    )
    plan = Plan(checkout, target, before, source, tip, commits_between(checkout, before, tip))
    _require_free_checkout(plan)
    if not plan.commits:
        raise GitError(f"{tree.agent} has no commits on {source} that {target} lacks.")
    return plan


def merge(plan: Plan, env: Mapping[str, str] | None = None) -> None:
    """Make a planned merge in the project. Raises TargetMoved if its branch is not as planned."""
    target = _target_branch(plan.checkout)
    if target != plan.target:
        raise MergeRefused(f"the project has switched from {plan.target} to {target} meanwhile.")
    if head(plan.checkout) != plan.before:
        raise TargetMoved(f"{target} kept moving while the check ran. Merge again.")
    _require_free_checkout(plan)
    make_commit(plan, env=env)


def programs_run_by(plan: Plan) -> list[str]:
    """Return the hooks, filters and merge drivers that the merge could run on the agent's files."""
    checkout = plan.checkout
    folder = checkout / git(checkout, "rev-parse", "--git-path", "hooks").removesuffix("\n")
    found = [f"the {name} hook" for name in _HOOKS if os.access(folder / name, os.X_OK)]
    names = ("diff", "-z", "--name-only", "--no-renames", "--no-relative")
    folder = folder.resolve()
    for name in entries(checkout, *names, f"{plan.before}...{plan.tip}", "--"):
        changed = checkout.resolve() / name
        if changed.is_relative_to(folder) or folder.is_relative_to(changed):
            found.append(f"{name}, which {plan.source} changes")
    return found + risky_drivers(ask(checkout, *LIST_DRIVERS) or "")


def conflict(source: str, target: str, files: Sequence[str]) -> NotMerged:
    """Return the refusal of a merge that conflicts in these files."""
    job = f"Merge {target} into your branch, resolve that, and commit."
    return _agents_job(source, target, f"it conflicts in {some(files)}.", job)


def _agents_job(source: str, target: str, why: str, job: str) -> NotMerged:
    return NotMerged(why, f"{source} does not merge into {target}: {why} {job}")


def _require_free_checkout(plan: Plan) -> None:
    changed = modified(plan.checkout)
    if changed:
        raise NotMerged(
            f"the project's own checkout has uncommitted changes, in {some(changed)}. "
            "Commit or stash them first.",
            f"The checkout in {plan.checkout} has uncommitted changes, so {plan.source} cannot be "
            "merged. Look at them, and tell the operator how to go on.",
        )
    ignored = ignored_files_in_the_way(plan.checkout, plan.tip)
    if ignored:
        raise MergeRefused(
            f"it would overwrite {some(ignored)}, which git ignores in the project. "
            "Move that away first."
        )


def _target_branch(checkout: Path) -> str:
    """Return the project's branch. Raises MergeRefused if a merge there would not last."""
    operation = operation_in_progress(checkout)
    if operation:
        raise MergeRefused(
            f"the project's own checkout has {operation} in progress. Finish it or abort it first."
        )
    branch = branch_of(checkout)
    if branch is None:
        raise MergeRefused(
            "the project's own checkout has a detached HEAD, so no branch would keep the merge. "
            "Switch to a branch first."
        )
    return branch


def source_branch(tree: Worktree) -> str:
    """Return the agent's branch. Raises NotMerged if that may not hold all of its work."""
    top, then = Path(tree.top), "and tell the operator when done."
    if not top.exists():
        return tree.branch
    operation = operation_in_progress(top)
    if operation:
        raise NotMerged(
            f"{tree.agent} has {operation} in progress.",
            f"Your worktree has {operation} in progress. Finish it or abort it, {then}",
        )
    branch = branch_of(top)
    if branch is None:
        raise NotMerged(
            f"{tree.agent} has a detached HEAD, and is not on {tree.branch}.",
            f"Your HEAD is detached. Put all your work on {tree.branch}, switch to it, {then}",
        )
    names = uncommitted(top)
    if names:
        raise NotMerged(
            f"{tree.agent} has not committed {some(names)}.",
            f"Commit your work on {branch}, {then}",
        )
    return branch


def describe_branch(tree: Worktree) -> DescribedBranch:
    """Return which branch holds an agent's work, and what of the work is not on it."""
    top, obstacle = Path(tree.top), None
    try:
        source_branch(tree)
    except NotMerged as refusal:
        obstacle = printable(refusal.why)
    if not top.exists():
        return DescribedBranch(branch=tree.branch, uncommitted=[])
    names = [printable(name) for name in uncommitted(top)[:MOST_UNCOMMITTED]]
    branch = printable(branch_of(top) or tree.branch)
    history = git(top, "rev-list", "--first-parent", f"-{MOST_HISTORY}", "HEAD", "--").split()
    return DescribedBranch(branch=branch, uncommitted=names, obstacle=obstacle, history=history)


def ignored_files_in_the_way(checkout: Path, tip: str) -> list[str]:
    """Return the project's ignored files that the merge would replace.

    git honours `--no-overwrite-ignore` only in a fast-forward.
    """
    added = ("diff", "-z", "--name-only", "--no-renames", "--no-relative", "--diff-filter=A")
    taken: set[Path] = set()
    for name in entries(checkout, *added, f"HEAD...{tip}", "--"):
        if os.path.lexists(checkout / name):
            taken.add(Path(name))
        taken.update(parent for parent in Path(name).parents if (checkout / parent).is_file())
    if not taken:
        return []
    ignored = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard")
    return entries(checkout, *ignored, "--", *(f":(literal){path}" for path in taken))


def _abort(checkout: Path) -> None:
    """Undo a merge in progress, also if another git holds a lock.

    A merge that is left in progress with no file changed would make the user's next commit record
    the work as merged, without any of it.
    """
    try:
        git(checkout, "merge", "--abort")
    except GitFailed:
        if modified(checkout):
            raise
        git(checkout, "merge", "--quit")


def was_made(plan: Plan) -> bool:
    """Return whether the target has the merge."""
    target = f"refs/heads/{plan.target}" if branch_of(plan.checkout) else "HEAD"
    if not plan.squash:
        return is_ancestor(plan.checkout, plan.tip, target)
    actions = ask(plan.checkout, "log", "--walk-reflogs", "-n50", "--format=%gs", "HEAD", "--")
    return _squash_action(plan) in (actions or "")


def _squash_action(plan: Plan) -> str:
    """Return the reflog's words for a squash, which is all that ties it to its commits."""
    return f"squash {plan.tip} onto {plan.before}"


def make_commit(
    plan: Plan, settings: Sequence[str] = (), env: Mapping[str, str] | None = None
) -> None:
    """Commit the merge, or put the checkout back as it was and raise the reason."""
    checkout, tip = plan.checkout, plan.tip
    squashed = False
    try:
        if plan.squash:
            git(checkout, *settings, "merge", *_SQUASH, *_OPTIONS, tip, env=env)
            squashed = True
            action = {**(env or {}), "GIT_REFLOG_ACTION": _squash_action(plan)}
            commit = ("-c", "core.logAllRefUpdates=true", "commit", "-q", "--allow-empty", "-F-")
            git(checkout, *settings, *commit, env=action, feed=_message(plan))
        else:
            # A fast-forward makes no commit, so it would drop the user's message.
            own = ("--no-ff",) if plan.message else ()
            options = (*_COMMIT, *_OPTIONS, *own, "-m", _message(plan))
            git(checkout, *settings, "merge", *options, tip, env=env)
    except GitError as error:
        if not was_made(plan):  # Otherwise only a hook that runs afterwards was too slow.
            raise _take_back(plan, error, squashed=squashed) from None
    if not was_made(plan):
        raise GitError(
            f"`git merge` reported no error, but {plan.target} lacks the commits of {plan.source}. "
            f"Look at `git status` in {checkout}, and at its hooks."
        )


def _message(plan: Plan) -> str:
    if plan.message:
        return plan.message
    if not plan.squash:
        merged = f"{plan.tip}\t\tbranch '{plan.source}' of .\n"
        return git(plan.checkout, "fmt-merge-msg", "--no-log", feed=merged).strip()
    own = ("log", "--reverse", "--no-merges", "--format=%B", f"{plan.before}..{plan.tip}", "--")
    return git(plan.checkout, *own).strip() or f"Squash branch '{plan.source}'"


def _take_back(plan: Plan, error: GitError, *, squashed: bool) -> MergeRefused:
    """Undo what a failed merge did to its checkout, and return the refusal that names the cause."""
    checkout, source, target = plan.checkout, plan.source, plan.target
    unmerged = entries(checkout, "ls-files", "-z", "--unmerged")
    conflicts = list(dict.fromkeys(entry.partition("\t")[2] for entry in unmerged))
    in_progress = commit_of(checkout, "MERGE_HEAD") == plan.tip
    if in_progress:
        _abort(checkout)
    elif squashed or conflicts:
        # This restores the files before it writes a ref, which another git may have locked.
        ask(checkout, "reset", "-q", "--merge")
    said = error.said if isinstance(error, GitFailed) else str(error)
    if conflicts:
        return conflict(source, target, conflicts)
    if ".lock': File exists" in said or "Unable to write index" in said:
        return MergeRefused(
            "another git command may hold a lock in the project, such as .git/index.lock. "
            f"Try again when it has ended. git said: {said}"
        )
    if in_progress or squashed:
        return MergeRefused(
            "the work merges without a conflict, but a hook or the signing of commits in the "
            f"project stopped the commit. git said: {said}"
        )
    if "Not possible to fast-forward" in said:
        why = f"git is set to allow only fast-forwards on {target}, which has moved on."
        return _agents_job(source, target, why, f"Rebase your branch onto {target}.")
    return MergeRefused(f"git said: {said}")
