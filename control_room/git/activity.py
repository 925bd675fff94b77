"""Counts the commits that were made in a checkout since some moment, and the lines changed."""

from __future__ import annotations

import re
from pathlib import Path

from control_room.git import changes
from control_room.git.run import GitError, ask, git
from control_room.git.state import commit_of
from control_room.model.summary import Work

_LOG = ("log", "--no-color", "--no-show-signature", "--no-ext-diff", "--no-textconv")
_IDENTITY = "%at %ae %s"
"""What a commit keeps when it is rebased."""
_NUMSTAT = re.compile(r"^(\d+)\t(\d+)\t", re.MULTILINE)


def work_since(folder: Path, moment: float) -> Work | None:
    """Return the work in a checkout, or None if the folder is in no repository with a commit."""
    try:
        if not ask(folder, "rev-parse", "--show-toplevel") or not commit_of(folder, "HEAD"):
            return None
    except GitError:  # A room needs no git unless it has worktrees, and those report its absence.
        return None
    try:
        commits = _own_commits(folder, int(moment))
        files = changes.uncommitted_files(folder)
    except GitError as error:
        return Work(problem=str(error))
    lines = [(int(a), int(b)) for commit in commits for a, b in _NUMSTAT.findall(commit)]
    lines += [(file.added, file.removed) for file in files]
    return Work(
        commits=len(commits),
        added=sum(added for added, _ in lines),
        removed=sum(removed for _, removed in lines),
        uncommitted=len(files),
    )


def _own_commits(folder: Path, moment: int) -> list[str]:
    """Return the line counts of each commit that was made here and is still on the branch.

    The checkout's reflog tells these from commits that were merged in, or pulled.
    """
    since = f"--max-age={moment}"
    made_here = ("-g", "-E", "--grep-reflog=^(commit|cherry-pick|revert|am)")
    listed = git(folder, *_LOG, *made_here, since, f"--format={_IDENTITY}", "HEAD", "--")
    own = set(listed.split("\n")) - {""}
    if not own:
        return []
    counted = ("--no-merges", "--numstat", "--no-relative", f"--format=%x00{_IDENTITY}")
    commits = git(folder, *_LOG, *counted, since, "HEAD", "--").split("\0")[1:]
    return [commit for commit in commits if commit.partition("\n")[0] in own]
