"""Making, merging and removing an agent's worktree."""

from __future__ import annotations

import itertools
import shutil
from collections.abc import Sequence
from pathlib import Path

from control_room.git.run import GitError, ask, commit_of, git, head, uncommitted
from control_room.model import Worktree
from control_room.text import excerpt


class NotMerged(GitError):
    """Nothing was changed. `job` is what the agent could be asked to do about it."""

    def __init__(self, why: str, job: str) -> None:
        super().__init__(f"Nothing was merged: {why}")
        self.job = job


def create(project: Path, path: Path, agent: str, base: str | None) -> Worktree:
    start = head(project)
    if base and not (start := commit_of(project, base) or ""):
        raise GitError(f"The base {excerpt(base)!r} is no branch or commit. Name one that exists.")
    if (path / ".git").exists():  # Made by a room whose database has been removed since.
        branch = git(path, "branch", "--show-current").strip()
        start = ask(project, "merge-base", start, branch) or start
    else:
        names = (f"room/{agent}" + f"-{n}" * (n > 1) for n in itertools.count(1))
        branch = next(name for name in names if not commit_of(project, f"refs/heads/{name}"))
        git(project, "worktree", "add", "-q", "--no-track", "-b", branch, str(path), start)
    inside = git(project, "rev-parse", "--show-prefix").strip()
    return Worktree(agent=agent, top=str(path), path=str(path / inside), branch=branch, base=start)


def restore(project: Path, tree: Worktree) -> None:
    """Check the branch out again in a folder that was deleted."""
    git(project, "worktree", "add", "-q", "--force", tree.top, tree.branch)


def copy_files(project: Path, tree: Worktree, patterns: Sequence[str]) -> None:
    """For what git leaves out, such as `.env`. A file that is there already stays."""
    for source in (found for pattern in patterns for found in project.glob(pattern)):
        target = Path(tree.path, source.relative_to(project))
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, target, symlinks=True)
            else:
                shutil.copy2(source, target)


def losses(project: Path, tree: Worktree) -> list[str]:
    """What removing the worktree and its branch would destroy."""
    top, tips = Path(tree.top), [commit_of(project, f"refs/heads/{tree.branch}")]
    found = []
    if top.exists():
        tips.append(commit_of(top, "HEAD"))
        found = [f"uncommitted: {name}" for name in uncommitted(top, untracked=True)]
    if known := [tip for tip in tips if tip]:
        others = ("--not", f"--exclude={tree.branch}", "--branches", "--remotes", "HEAD")
        commits = git(project, "log", "--format=%h %s", *known, *others).splitlines()
        found += [f"unmerged: {commit}" for commit in commits]
    return found


def remove(project: Path, tree: Worktree) -> None:
    if Path(tree.top).exists() or tree.top in git(project, "worktree", "list", "--porcelain"):
        git(project, "worktree", "remove", "--force", tree.top)
    if commit_of(project, f"refs/heads/{tree.branch}"):
        git(project, "branch", "-q", "-D", tree.branch)


def merge(project: Path, tree: Worktree) -> str:
    """Merge the agent's commits into what the project has checked out, and say what was done."""
    top, target = Path(tree.top), ask(project, "branch", "--show-current") or head(project)
    if top.exists() and (names := uncommitted(top, untracked=True)):
        why = f"{tree.agent} has not committed {_some(names)}."
        raise NotMerged(why, f"Commit your work on {tree.branch}, and tell the operator when done.")
    names = uncommitted(project, untracked=False)
    if names or commit_of(project, "MERGE_HEAD"):
        what = f"uncommitted changes, in {_some(names)}" if names else "a merge under way"
        why = f"the project's own checkout has {what}."
        job = (
            f"The checkout in {project} has uncommitted changes, so {tree.branch} cannot be merged"
        )
        raise NotMerged(why, f"{job}. Look at them, and tell the operator how to go on.")
    tip = commit_of(top, "HEAD") if top.exists() else commit_of(project, tree.branch)
    if not tip or not (count := int(git(project, "rev-list", "--count", f"HEAD..{tip}"))):
        raise GitError(f"{tree.agent} has no commits that {target} lacks.")
    try:
        title = f"Merge {tree.agent}'s work"
        git(project, "merge", "-q", "--no-overwrite-ignore", "--no-edit", "-m", title, tip)
    except GitError as error:
        clashes = git(project, "diff", "--name-only", "--diff-filter=U").splitlines()
        if commit_of(project, "MERGE_HEAD"):
            git(project, "merge", "--abort")
        why = f"it conflicts in {_some(clashes)}." if clashes else str(error)
        job = f"{tree.branch} does not merge into {target}: {why} Merge {target} into your branch"
        raise NotMerged(why, f"{job}, resolve that, commit, and tell the operator.") from None
    return f"Merged {count} commit{'s' * (count != 1)} of {tree.agent} into {target}."


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + f" and {len(names) - 5} more" * (len(names) > 5)
