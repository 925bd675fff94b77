"""Carries out the MCP tools of the task board."""

from __future__ import annotations

from control_room.base.errors import UsageError
from control_room.base.text import excerpt
from control_room.model import Json
from control_room.model.tasks import Task
from control_room.room.agent_tools.toolbox import Arguments, User, tool
from control_room.room.board.board import Board

Id = str | int
"""Models give an id as text or as a number."""
_MOST_LISTED = 100
_IN_FULL = ("body", "added_by", "result", "reason", "branch", "commits", "merged")


class Add(Arguments):
    title: str
    body: str = ""
    owner: str = ""
    after: tuple[Id, ...] = ()


class Edit(Arguments):
    id: Id
    title: str | None = None
    body: str | None = None
    after: tuple[Id, ...] | None = None


class AnyTask(Arguments):
    id: Id = ""


class OneTask(Arguments):
    id: Id


class Done(OneTask):
    result: str = ""


class Block(OneTask):
    reason: str


class Assign(OneTask):
    owner: str


class BoardTools:
    """Reads and changes the board in the caller's name."""

    def __init__(self, board: Board) -> None:
        self._board = board

    @tool("task_add", Add)
    async def add(self, args: Add, user: User) -> object:
        owner, after = args.owner or None, [str(id) for id in args.after]
        return _in_brief(await self._board.add(user.name, args.title, args.body, owner, after))

    @tool("task_list", AnyTask)
    async def list_tasks(self, args: AnyTask, user: User) -> object:
        if args.id != "":
            task = self._board.graph[str(args.id)]
            return _in_brief(task) | {name: getattr(task, name) for name in _IN_FULL}
        view = self._board.graph.view(_MOST_LISTED)
        return {"tasks": [_in_brief(task) for task in view.tasks], "more": view.left_out}

    @tool("task_claim", AnyTask)
    async def claim(self, args: AnyTask, user: User) -> object:
        task = await self._board.claim(user.name, str(args.id) or None)
        return {"id": task.id, "brief": self._board.brief(task)}

    @tool("task_done", Done)
    async def done(self, args: Done, user: User) -> object:
        task = await self._board.finish(user.name, str(args.id), args.result)
        answer = _in_brief(task)
        if following := self._board.graph.in_hand(user.name):
            answer["note"] = f"Your next task is {following.label}. End your turn to receive it."
        elif unclaimed := self._board.graph.next_ready(None):
            answer["note"] = f"{unclaimed.label} is ready and has no owner. task_claim takes it."
        return answer

    @tool("task_block", Block)
    async def block(self, args: Block, user: User) -> object:
        return _in_brief(await self._board.block(user.name, str(args.id), args.reason))

    @tool("task_assign", Assign)
    async def assign(self, args: Assign, user: User) -> object:
        return _in_brief(await self._board.assign(user.name, str(args.id), args.owner))

    @tool("task_edit", Edit)
    async def edit(self, args: Edit, user: User) -> object:
        if (args.title, args.body, args.after) == (None, None, None):
            raise UsageError("Nothing was changed. Give `title`, `body` or `after`.")
        after = None if args.after is None else [str(id) for id in args.after]
        task = await self._board.edit(user.name, str(args.id), args.title, args.body, after)
        return _in_brief(task)

    @tool("task_drop", OneTask)
    async def drop(self, args: OneTask, user: User) -> object:
        return _in_brief(await self._board.drop(user.name, str(args.id)))


def _in_brief(task: Task) -> Json:
    """Return a task with only the start of its result or problem, to spare the model's context."""
    fields = {name: getattr(task, name) for name in ("id", "title", "owner", "status", "after")}
    texts = {"result": task.result, "reason": task.reason}
    return fields | {name: excerpt(text, 200) for name, text in texts.items() if text}
