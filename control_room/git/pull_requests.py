"""Pushes an agent's branch, and opens a pull request for it with GitHub's `gh`."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from pathlib import Path

from control_room.base.text import excerpt
from control_room.git.branches import commits_between
from control_room.git.merging import NotMerged, source_branch
from control_room.git.run import GitError, GitFailed, ask, git
from control_room.git.state import branch_of, commit_of, head
from control_room.model import Worktree
from control_room.model.branches import PullRequestPreview

_GH_TIMEOUT = 120
_EXISTS = re.compile(r"a pull request for branch .* already exists:\s*(\S+)")
_LOGIN_IN_URL = re.compile(r"(?<=://)[^/]*@")


def preview(project: Path, tree: Worktree) -> PullRequestPreview:
    """Return what would be pushed. Raises GitError if no pull request could follow."""
    ours, target = head(project), branch_of(project)
    if target is None:
        raise GitError("The project has a detached HEAD. Switch to the pull request's base branch.")
    try:
        source = source_branch(tree)
    except NotMerged as refusal:
        raise GitError(f"Nothing was pushed: {refusal.why}") from None
    remotes = git(project, "remote").split()
    choices = [ask(project, "config", f"branch.{target}.remote"), "origin"]
    if len(remotes) == 1:
        choices += remotes
    remote = next((name for name in choices if name and name in remotes), None)
    if remote is None:
        raise GitError("The project has no remote to push to. Run `git remote add origin URL`.")
    if shutil.which("gh") is None:
        raise GitError("A pull request needs GitHub's `gh`. Install it, and run `gh auth login`.")
    tip = commit_of(project, f"refs/heads/{source}")
    # The project's own unpushed commits would be published too, so they are listed.
    published = commit_of(project, f"refs/remotes/{remote}/{target}") or ours
    commits = commits_between(project, published, tip) if tip else []
    if not tip or not commits:
        raise GitError(f"{tree.agent} has no commits on {source} that {remote}/{target} lacks.")
    url = _LOGIN_IN_URL.sub("", git(project, "remote", "get-url", "--push", remote).strip())
    return PullRequestPreview(
        agent=tree.agent, source=source, target=target, remote=remote, url=url, tip=tip,
        commits=commits,
    )  # fmt: skip


def publish(project: Path, plan: PullRequestPreview, message: str | None, *, draft: bool) -> str:
    """Push the branch, open its pull request, and return a report with the address.

    The push runs in the project, so its hooks are the user's and not the agent's.
    """
    try:
        git(project, "push", "-q", "--", plan.remote, f"{plan.tip}:refs/heads/{plan.source}")
    except GitFailed as error:
        raise GitError(f"Nothing was pushed to {plan.remote}. git said: {error.said}") from None
    pushed = f"Pushed {plan.source} to {plan.remote}"
    title, _, body = (message or _default_message(project, plan)).strip().partition("\n")
    argv = ["gh", "pr", "create", f"--head={plan.source}", f"--base={plan.target}"]
    argv += [f"--title={title}", "--body-file=-"]
    if draft:
        argv.append("--draft")
    try:
        done = subprocess.run(
            argv, cwd=project, env=os.environ | {"GH_PROMPT_DISABLED": "1"}, input=body.strip(),
            capture_output=True, text=True, errors="replace", timeout=_GH_TIMEOUT, check=False,
        )  # fmt: skip
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitError(f"{pushed}, but `gh` did not finish: {error}") from None
    if done.returncode == 0:
        return f"{pushed}, and opened {done.stdout.strip()}"
    existing = _EXISTS.search(done.stderr)
    if existing:
        return f"{pushed}, which updates {existing[1]}"
    raise GitError(
        f"{pushed}, but no pull request was opened. gh said: {excerpt(done.stderr, 600)}"
    )


def _default_message(project: Path, plan: PullRequestPreview) -> str:
    if len(plan.commits) == 1:
        return git(project, "log", "-1", "--format=%B", plan.tip, "--")
    subjects = [commit.partition(" ")[2] for commit in plan.commits]
    return "\n".join([subjects[0], "", *(f"- {subject}" for subject in subjects)])
