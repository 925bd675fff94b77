"""Handles the actions that keep the operator's notes on an agent's changes, and stores those."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from control_room.actions.subjects.review import (
    LocateFile,
    MarkSeen,
    ReadReview,
    SaveComment,
    SendComments,
)
from control_room.agents.roster import Roster
from control_room.base import workers
from control_room.base.errors import RoomError
from control_room.base.text import clean
from control_room.git.state import checkout_of
from control_room.model import OPERATOR
from control_room.model.review import ReviewNotes
from control_room.relay.draft import Draft
from control_room.relay.relay import Relay
from control_room.room.operator.authority import Actor
from control_room.room.operator.dispatcher import handles
from control_room.room.worktrees import comments
from control_room.room.worktrees.manager import WorktreeManager
from control_room.store.store import Store

_MOST_SENT_KEPT = 100
_MOST_SEEN_KEPT = 2000


@dataclass
class ReviewHandlers:
    worktrees: WorktreeManager
    roster: Roster
    relay: Relay
    store: Store
    _in_order: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Each action reads the notes and writes them back, so they take turns."""

    @handles(ReadReview)
    async def read(self, action: ReadReview, actor: Actor) -> ReviewNotes:
        async with self._in_order:
            return await self._load(action.agent)

    @handles(SaveComment)
    async def save_comment(self, action: SaveComment, actor: Actor) -> None:
        async with self._in_order:
            notes = await self._load(action.agent)
            kept = [comment for comment in notes.comments if comment.id != action.comment.id]
            if clean(action.comment.text).strip():
                kept.append(replace(action.comment, sent=False))
            await self._save(action.agent, replace(notes, comments=tuple(kept)))

    @handles(SendComments)
    async def send_comments(self, action: SendComments, actor: Actor) -> int:
        async with self._in_order:
            notes = await self._load(action.agent)
            unsent = notes.unsent
            if not unsent:
                raise RoomError("No comment waits to be sent. Write one on a line first.")
            await self.relay.send(Draft(OPERATOR, action.agent, comments.message(unsent), "review"))
            sent = tuple(replace(comment, sent=True) for comment in notes.comments)
            await self._save(action.agent, replace(notes, comments=sent[-_MOST_SENT_KEPT:]))
        return len(unsent)

    @handles(MarkSeen)
    async def mark_seen(self, action: MarkSeen, actor: Actor) -> None:
        async with self._in_order:
            notes = await self._load(action.agent)
            seen = [(file, version) for file, version in notes.seen.items() if file != action.file]
            if action.version:
                seen.append((action.file, action.version))
            await self._save(action.agent, replace(notes, seen=dict(seen[-_MOST_SEEN_KEPT:])))

    @handles(LocateFile)
    async def locate_file(self, action: LocateFile, actor: Actor) -> str:
        agent = self.roster.find(action.agent)
        folder = agent.cwd if agent else self.worktrees.tree(action.agent).top
        return str(await workers.PROGRAMS.run(_file_in_checkout, Path(folder), action.file))

    async def _load(self, name: str) -> ReviewNotes:
        return await self.store.fact_as(ReviewNotes, self._key(name), {})

    async def _save(self, name: str, notes: ReviewNotes) -> None:
        await self.store.set_fact(self._key(name), notes)

    def _key(self, name: str) -> str:
        agent = self.roster.find(name)
        return f"review notes:{(agent.name if agent else name).casefold()}"


def _file_in_checkout(folder: Path, name: str) -> Path:
    """Return a file of the checkout that holds a folder. A link that leads out of it is refused."""
    top = (checkout_of(folder) or folder).resolve()
    if not (top / name).is_file():
        raise RoomError(f"{name} cannot be opened: it was deleted, or is not a file.")
    file = (top / name).resolve()
    if not file.is_relative_to(top):
        raise RoomError(f"{name} was not opened: it is a link to {file}, outside the checkout.")
    return file
