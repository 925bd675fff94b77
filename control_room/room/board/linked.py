"""Keeps a task that was given to a linked room in step with its copy on that room's board.

The near room's board owns the task. Its message puts a copy on the far room's board, where the
owner works on it as on any other, and the far room reports how that copy stands.
"""

from __future__ import annotations

from collections.abc import Collection

from control_room.base.text import clean, excerpt
from control_room.model import SYSTEM
from control_room.model.links import split_room
from control_room.model.tasks import Task, TaskOrigin
from control_room.relay.draft import Draft
from control_room.room.board import checks, decisions
from control_room.room.board.board import Board
from control_room.room.board.change import Change
from control_room.room.linking.mail.frames import LONGEST_REASON, TaskReport


class LinkedTasks:
    """Gives the links their `TaskAccess` to the board."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._graph = board.graph

    def handed_over(self, room: str) -> dict[str, str]:
        return {
            f"{task.id} {task.owner}": task.handover
            for task in self._graph.handed_over()
            if task.handover and _is_in(room, task)
        }

    async def follow(self, room: str, report: TaskReport) -> None:
        def decide(change: Change) -> None:
            for task in change.graph.handed_over():
                if task.handover == report.handover and _is_in(room, task):
                    follow_report(change, task, report)

        await self._board.change(SYSTEM, decide)

    def numbered(self, id: str) -> Task | None:
        return self._graph.find(id)

    def find(self, room_id: str, key: str) -> Task | None:
        return self._graph.copy_of(room_id, key)

    async def take(self, origin: TaskOrigin, draft: Draft) -> None:
        known = self.find(origin.room_id, origin.key)
        if known is None or known.origin != origin:
            owner = self._board.owner_named(draft.to)
            await self._board.change(draft.sender, lambda c: take_copy(c, origin, owner, draft))

    async def keep_only(self, room_id: str, keys: Collection[str]) -> None:
        def decide(change: Change) -> None:
            for task in change.graph.open_copies(room_id):
                if task.origin and task.origin.key not in keys:
                    decisions.drop(change, task.id)

        await self._board.change(SYSTEM, decide)


def _is_in(room: str, task: Task) -> bool:
    return split_room(task.owner or "")[1] == room


def take_copy(change: Change, origin: TaskOrigin, owner: str, draft: Draft) -> None:
    """Add the copy of a near room's task, or bring the one that is there up to date."""
    heading, _, text = clean(draft.body).strip().partition("\n")
    title = checks.checked_title(excerpt(heading, checks.LONGEST_TITLE))
    body = text.strip() if title == heading else f"{heading}\n{text}".strip()
    place = draft.place or (f"t{origin.handover}", 0)
    task = change.graph.copy_of(origin.room_id, origin.key)
    is_same = task is not None and (task.title, task.body) == (title, body)
    if task and (task.origin == origin or (task.status == "done" and is_same)):
        change.put(task, origin=origin)
    elif task and task.is_open:
        task = change.put(task, origin=origin, added_by=change.actor)
        if not is_same:
            decisions.edited(change, change.put(task, title=title, body=body))
        decisions.assign(change, task.id, owner, place)
    else:
        # With its prerequisites' results, the body may be longer than one that is written here.
        change.put(decisions.add(change, title, "", owner, (), place), body=body, origin=origin)


def follow_report(change: Change, task: Task, report: TaskReport) -> None:
    """Make a task stand as its copy does. Its owner is the sender of what others are told."""
    owner = change.actor = task.owner or SYSTEM
    text = clean(report.text).strip()[: checks.LONGEST_TEXT]
    if report.status == "done":
        if not checks.unmet_prerequisites(change, task):
            commits = [excerpt(line, LONGEST_REASON) for line in report.commits if excerpt(line)]
            decisions.finish(change, task.id, text, owner if report.has_branch else None, commits)
    elif task.status not in ("doing", "blocked") or task.problem == "prerequisite dropped":
        return  # It is being given again, so the report is about what came before.
    elif report.status == "dropped":
        reason = f"{split_room(owner)[1]} has dropped it. Assign it again, or drop it here too."
        decisions.blocked(change, change.put(task, handover=None), reason)
    elif report.status == "blocked":
        reason = text or "No reason was given."
        if (task.problem, task.reason) != ("blocked", reason):
            decisions.blocked(change, task, reason)
    else:
        problem, why = ("idle", text) if report.status == "idle" else (None, None)
        if (task.status, task.problem, task.reason) != ("doing", problem, why):
            change.put(task, status="doing", problem=problem, reason=why)
