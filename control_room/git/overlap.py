"""Finds the files that several worktrees are changing at once."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import combinations
from pathlib import Path

from control_room.git import changes
from control_room.git.run import GitError, ask
from control_room.git.state import commit_of, head
from control_room.model import Worktree

log = logging.getLogger(__name__)


def shared_files(project: Path, trees: Sequence[Worktree]) -> dict[str, list[str]]:
    """Return the agents that are changing each such file.

    A change that one agent has merged from another is one change, so it does not count.
    """

    @cache
    def changed(tree: Worktree, since: str) -> frozenset[str]:
        return frozenset(changes.names(Path(tree.top), since))

    own: dict[Worktree, frozenset[str]] = {}
    for tree in trees:
        try:
            own[tree] = changed(tree, changes.start_of(Path(tree.top), tree.base, head(project)))
        except GitError as error:
            log.warning("Cannot read %s's changes: %s", tree.agent, error)

    authors: dict[str, set[str]] = defaultdict(set)
    for first, second in combinations(own, 2):
        both = own[first] & own[second]
        if not both:
            continue
        try:
            for fork in _latest_common_commits(first, second):
                both &= changed(first, fork) & changed(second, fork)
        except GitError as error:
            log.warning("Cannot compare %s with %s: %s", first.agent, second.agent, error)
        for file in both:
            authors[file] |= {first.agent, second.agent}
    return {
        file: [tree.agent for tree in trees if tree.agent in authors[file]]
        for file in sorted(authors)
    }


def _latest_common_commits(first: Worktree, second: Worktree) -> list[str]:
    other = commit_of(Path(second.top), "HEAD")
    found = ask(Path(first.top), "merge-base", "--all", "HEAD", other) if other else None
    return found.split() if found else []
