"""Fetches the branches of agents in linked rooms, so that they are reviewed and merged here."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections import defaultdict

from control_room.actions.subjects.inbox import DismissItem
from control_room.actions.subjects.worktrees import DescribeBranch
from control_room.base import workers
from control_room.base.errors import RoomError
from control_room.base.paths import RoomPaths
from control_room.base.text import excerpt
from control_room.git import changes, fetching
from control_room.git.merging import NotMerged
from control_room.model import FetchedBranch, FileChange
from control_room.model.branches import DescribedBranch
from control_room.model.links import split_room
from control_room.relay.directory import Directory
from control_room.room.linking.links import Links

_SURFACE = "merge"


class LinkedBranches:
    """Keeps the branch of `Dev@gpu` as `refs/remotes/Dev@gpu`. No folder here holds it."""

    def __init__(self, paths: RoomPaths, directory: Directory, links: Links) -> None:
        self._paths = paths
        self._directory = directory
        self._links = links
        self._fetching: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def all(self) -> list[FetchedBranch]:
        """Return the branch of each agent that has a worktree in a room under `rooms:`."""
        teams = [team for team in self._directory.linked.values() if team.is_far]
        return [self._branch(t.address(m.name)) for t in teams for m in t.members if m.worktree]

    def find(self, address: str) -> FetchedBranch | None:
        """Return the branch of `NAME@ROOM`, which may not be fetched yet, or None for any other."""
        team = self._directory.team_of(address)
        return self._branch(team.address(split_room(address)[0])) if team else None

    async def fetch_to_merge(self, branch: FetchedBranch) -> None:
        """Fetch a branch. Raises NotMerged if it may not hold all of the agent's work."""
        described, _ = await self._fetch(branch)
        if described.obstacle is not None:
            why = f"{split_room(branch.agent)[1]} says: {excerpt(described.obstacle, 600)}"
            raise NotMerged(why, f"Your work cannot be merged. {why} Put that right, and say so.")

    async def changes(self, branch: FetchedBranch) -> list[FileChange]:
        """Return what a merge would bring, and a note for each file that is not committed."""
        described, start = await self._fetch(branch)
        project = self._paths.root
        found = await workers.PROGRAMS.run(changes.committed_files, project, start, branch.ref)
        for path in (excerpt(path, 400) for path in described.uncommitted):
            note = f"\\ {path!r} has changes that are not shown: they are not committed.\n"
            found.append(FileChange(f"{path} (uncommitted)", 0, 0, note))
        return found

    async def dismiss_review(self, branch: FetchedBranch) -> None:
        """Take merged work out of its own room's inbox, if it is there and the link is up."""
        name, room = split_room(branch.agent)
        with contextlib.suppress(RoomError):
            await self._links.call(room or "", DismissItem(f"review-{name}"), _SURFACE)

    def _branch(self, address: str) -> FetchedBranch:
        nowhere = str(self._paths.worktree(address))
        return FetchedBranch(agent=address, path=nowhere, top=nowhere, branch=address, base="")

    async def _fetch(self, branch: FetchedBranch) -> tuple[DescribedBranch, str]:
        """Fetch a branch. Return what its room says of it, and where it left the project's."""
        name, room = split_room(branch.agent)
        project, route = self._paths.root, self._links.route(room or "")
        ssh = (*route.ssh, "--", route.destination) if route.destination else ()
        env = dict(route.env.items() - os.environ.items())
        async with self._fetching[branch.agent]:
            described = await self._links.call(room or "", DescribeBranch(name), _SURFACE)
            await workers.FETCHES.run(
                fetching.fetch, project, ssh, route.folder, described.branch, branch.ref, env
            )
        start = await workers.PROGRAMS.run(
            fetching.shared_commit, project, branch.ref, branch.agent
        )
        return described, start
