"""Fetches the branches of agents in linked rooms, so that they are reviewed and merged here."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections import defaultdict

from msgspec.structs import replace

from control_room.actions.subjects.inbox import DismissItem
from control_room.actions.subjects.worktrees import DescribeBranch, Diff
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
        self.obstacles: dict[str, NotMerged] = {}
        """What stood in the way of each agent's merge when its room was last asked."""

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
        await self._fetch(branch, await self._describe(branch))
        if obstacle := self.obstacles.get(branch.agent):
            raise obstacle

    async def changes(self, branch: FetchedBranch) -> list[FileChange]:
        """Return what a merge would bring. What only the agent's room can show comes with a note.

        That is each uncommitted file, and all of another repository, which is not fetched.
        """
        described, project = await self._describe(branch), self._paths.root
        room = split_room(branch.agent)[1]
        if described.history and not await workers.PROGRAMS.run(
            fetching.has_any, project, described.history
        ):
            note = f"This is of another repository, so it is merged in {room}."
            return [_noted(file, note) for file in await self._shown_there(branch)]
        start = await self._fetch(branch, described)
        found = await workers.PROGRAMS.run(changes.committed_files, project, start, branch.ref)
        uncommitted = await self._uncommitted(branch, described.uncommitted)
        committed = {file.path for file in found}  # Nothing may take the place of these.
        return found + [file for file in uncommitted if file.path not in committed]

    async def dismiss_review(self, branch: FetchedBranch) -> None:
        """Take merged work out of its own room's inbox, if it is there and the link is up."""
        name, room = split_room(branch.agent)
        with contextlib.suppress(RoomError):
            await self._links.call(room or "", DismissItem(f"review-{name}"), _SURFACE)

    def _branch(self, address: str) -> FetchedBranch:
        nowhere = str(self._paths.worktree(address))
        return FetchedBranch(agent=address, path=nowhere, top=nowhere, branch=address, base="")

    async def _describe(self, branch: FetchedBranch) -> DescribedBranch:
        name, room = split_room(branch.agent)
        described = await self._links.call(room or "", DescribeBranch(name), _SURFACE)
        self.obstacles.pop(branch.agent, None)
        if described.obstacle is not None:
            why = f"{room} says: {excerpt(described.obstacle, 600)}"
            job = f"Your work cannot be merged. {why} Put that right, and say so."
            self.obstacles[branch.agent] = NotMerged(why, job)
        return described

    async def _shown_there(self, branch: FetchedBranch) -> list[FileChange]:
        name, room = split_room(branch.agent)
        return await self._links.call(room or "", Diff(name), _SURFACE)

    async def _uncommitted(self, branch: FetchedBranch, paths: list[str]) -> list[FileChange]:
        shown: dict[str, FileChange] = {}
        if paths:
            with contextlib.suppress(RoomError):  # It may be more than a link carries.
                shown = {file.path: file for file in await self._shown_there(branch)}
        found = []
        for path in paths:
            file = shown.get(path, FileChange(path, 0, 0, "\\ They cannot be shown here.\n"))
            note = f"{excerpt(path, 400)!r} has changes that are not committed, and so not merged."
            found.append(_noted(replace(file, path=f"{path} (uncommitted)"), note))
        return found

    async def _fetch(self, branch: FetchedBranch, described: DescribedBranch) -> str:
        """Fetch a branch, and return the commit at which it left the project's."""
        project, route = self._paths.root, self._links.route(split_room(branch.agent)[1] or "")
        ssh = (*route.ssh, "--", route.destination) if route.destination else ()
        env = dict(route.env.items() - os.environ.items())  # git inherits the rest.
        async with self._fetching[branch.agent]:
            await workers.FETCHES.run(
                fetching.fetch, project, ssh, route.folder, described.branch, branch.ref, env
            )
        return await workers.PROGRAMS.run(fetching.shared_commit, project, branch.ref, branch.agent)


def _noted(file: FileChange, note: str) -> FileChange:
    """Return a file's diff as another room sent it, under a note of this room's."""
    return replace(file, path=excerpt(file.path, 500), patch=f"\\ {note}\n{file.patch}")
