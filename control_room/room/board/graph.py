"""Holds the tasks and their dependencies, and answers questions about them. No I/O."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from control_room.base.errors import RoomError
from control_room.base.text import excerpt
from control_room.model.tasks import BoardView, Task

_Key = tuple[str, str | None]
_OPEN = ("blocked", "doing", "ready", "waiting")
_FINISHED_SHOWN = 20


class TaskGraph:
    """Indexes the tasks, so that what a screen asks costs the same on a board of any size."""

    def __init__(self) -> None:
        self._tasks: dict[str, Task] = {}
        self._indexes: dict[_Key, list[int]] = {}
        """The sorted numbers of the tasks that `_keys` files under each key."""
        self._owners: set[str] = set()

    def put(self, tasks: Iterable[Task]) -> None:
        """Add tasks, or replace those that have the same ids."""
        for task in tasks:
            if task.id in self._tasks:
                self._remove_from_indexes(self._tasks[task.id])
            self._tasks[task.id] = task
            for key in _keys(task):
                insort(self._indexes.setdefault(key, []), int(task.id))
            if task.owner and task.is_open:
                self._owners.add(task.owner)

    def remove(self, id: str) -> None:
        self._remove_from_indexes(self._tasks.pop(id))

    def _remove_from_indexes(self, task: Task) -> None:
        for key in _keys(task):
            numbers = self._indexes[key]
            del numbers[bisect_left(numbers, int(task.id))]
            if not numbers:
                del self._indexes[key]

    def _under(self, kind: str, value: str | None = None) -> Iterator[Task]:
        return (self._tasks[str(number)] for number in self._indexes.get((kind, value), ()))

    def _count(self, kind: str, value: str | None = None) -> int:
        return len(self._indexes.get((kind, value), ()))

    # One task

    def find(self, id: str) -> Task | None:
        return self._tasks.get(id)

    def __getitem__(self, id: str) -> Task:
        """Return a task by its id, with or without `#`. Raises RoomError if there is none."""
        if task := self.find(id.strip().removeprefix("#")):
            return task
        raise RoomError(
            f"There is no task {excerpt(id)!r}. "
            "`control-room task list`, or the tool task_list, shows the ids."
        )

    def current(self, agent: str) -> Task | None:
        """Return the task that an agent is doing, or None."""
        task = self.in_hand(agent)
        return task if task and task.status == "doing" else None

    def in_hand(self, owner: str) -> Task | None:
        """Return the task that an owner is doing, or that is on its way to it, or None."""
        return next(self._under("in hand of", owner), None)

    def next_ready(self, owner: str | None) -> Task | None:
        """Return an owner's oldest ready task, or with None the oldest that has no owner."""
        return next(self._under("ready for", owner), None)

    def next_id(self) -> str:
        return str(int(next(reversed(self._tasks), "0")) + 1)

    # Several tasks

    def all(self) -> list[Task]:
        return list(self._tasks.values())

    def needing_operator(self) -> list[Task]:
        """Return the tasks that need the operator. Each has a `problem` and a `reason`."""
        return list(self._under("problem"))

    def all_in_hand(self) -> list[Task]:
        return list(self._under("in hand"))

    def owners(self) -> list[str]:
        """Return the owners of the open tasks."""
        return [owner for owner in sorted(self._owners) if self._count("owner", owner)]

    def owned_by(self, owner: str) -> list[Task]:
        """Return an owner's open tasks."""
        return list(self._under("owner", owner))

    def awaited_owners(self, owner: str) -> list[str]:
        """Return the others whose open tasks an owner's oldest waiting task depends on."""
        task = next((t for t in self._under("owner", owner) if t.status == "waiting"), None)
        earlier = self.prerequisites(task) if task else []
        return [t.owner for t in earlier if t.is_open and t.owner and t.owner != owner]

    def oldest_owned_by(self, owner: str) -> Task | None:
        """Return an owner's oldest open task, or None."""
        return next(self._under("owner", owner), None)

    def dependents(self, id: str) -> list[Task]:
        """Return the open tasks that have this one as a prerequisite."""
        return list(self._under("after", id))

    def unmerged(self, branch: str) -> list[Task]:
        """Return the tasks that were done on a branch since it was last merged."""
        return list(self._under("unmerged", branch))

    def handed_over(self) -> list[Task]:
        """Return the open tasks that linked rooms have been given."""
        return list(self._under("handed over"))

    def open_copies(self, room_id: str) -> list[Task]:
        """Return the open tasks that a linked room has given this one."""
        return list(self._under("open copy from", room_id))

    def copy_of(self, room_id: str, key: str) -> Task | None:
        """Return the latest task that a linked room has given this one under a key, or None."""
        return next(reversed(list(self._under("copy of", f"{room_id} {key}"))), None)

    def prerequisites(self, task: Task) -> list[Task]:
        return [self._tasks[id] for id in task.after]

    def count_open(self) -> int:
        return sum(self._count("status", status) for status in _OPEN)

    def view(self, most: int) -> BoardView:
        """Return up to `most` open tasks, the most pressing first, and the last finished ones."""
        untroubled = (t for s in _OPEN for t in self._under("status", s) if t.problem is None)
        shown = list(islice(chain(self._under("problem"), untroubled), most))
        finished = self._indexes.get(("finished", None), [])[-_FINISHED_SHOWN:]
        shown += [self._tasks[str(number)] for number in reversed(finished)]
        return BoardView(
            tasks=shown,
            prerequisites={id: self._tasks[id].status for task in shown for id in task.after},
            open=self.count_open(),
            total=len(self._tasks),
        )

    def path(self, start: str, goal: str) -> list[str] | None:
        """Return the ids along which `start` waits on `goal`, with both ends, or None."""
        reached_from: dict[str, str | None] = {start: None}
        pending = [start]
        while pending and goal not in reached_from:
            id = pending.pop()
            for prerequisite in self._tasks[id].after:
                if prerequisite not in reached_from:
                    reached_from[prerequisite] = id
                    pending.append(prerequisite)
        if goal not in reached_from:
            return None
        path = [goal]
        while previous := reached_from[path[-1]]:
            path.append(previous)
        return path[::-1]


def _keys(task: Task) -> Iterator[_Key]:
    """Yield the indexes in which a task belongs."""
    if task.origin:
        yield "copy of", f"{task.origin.room_id} {task.origin.key}"
    if not task.is_open:
        yield "finished", None
        if task.branch and not task.merged:
            yield "unmerged", task.branch
        return
    yield "status", task.status
    yield "owner", task.owner
    if task.origin:
        yield "open copy from", task.origin.room_id
    if task.handover:
        yield "handed over", None
    for id in task.after:
        yield "after", id
    if task.problem:
        yield "problem", None
    if task.status == "doing" or task.message:
        yield "in hand", None
        yield "in hand of", task.owner
    elif task.status == "ready":
        yield "ready for", task.owner
