"""Handles the actions of the task board."""

from __future__ import annotations

from dataclasses import dataclass

from control_room.actions.subjects.tasks import (
    MOST_SHOWN,
    AddTask,
    AssignTask,
    BlockTask,
    Claimed,
    ClaimTask,
    DropTask,
    EditTask,
    FinishTask,
    ListTasks,
    ShowBoard,
    ShowTask,
)
from control_room.model.tasks import BoardView, Task
from control_room.room.board.board import Board
from control_room.room.operator.authority import Actor
from control_room.room.operator.dispatcher import handles


@dataclass
class TaskHandlers:
    board: Board

    @handles(AddTask)
    async def add(self, action: AddTask, actor: Actor) -> Task:
        name = actor.own_name()
        return await self.board.add(name, action.title, action.body, action.owner, action.after)

    @handles(EditTask)
    async def edit(self, action: EditTask, actor: Actor) -> Task:
        name = actor.own_name()
        return await self.board.edit(name, action.id, action.title, action.body, action.after)

    @handles(ListTasks)
    async def list_tasks(self, action: ListTasks, actor: Actor) -> list[Task]:
        return self.board.graph.all()

    @handles(ShowTask)
    async def show_task(self, action: ShowTask, actor: Actor) -> Task:
        return self.board.graph[action.id]

    @handles(ShowBoard)
    async def show_board(self, action: ShowBoard, actor: Actor) -> BoardView:
        return self.board.graph.view(MOST_SHOWN)

    @handles(ClaimTask)
    async def claim(self, action: ClaimTask, actor: Actor) -> Claimed:
        task = await self.board.claim(actor.own_name(), action.id)
        return Claimed(task.id, self.board.brief(task))

    @handles(FinishTask)
    async def finish(self, action: FinishTask, actor: Actor) -> Task:
        name = actor.own_name()
        return await self.board.finish(name, action.id, action.result, check=not action.no_check)

    @handles(BlockTask)
    async def block(self, action: BlockTask, actor: Actor) -> Task:
        return await self.board.block(actor.own_name(), action.id, action.reason)

    @handles(AssignTask)
    async def assign(self, action: AssignTask, actor: Actor) -> Task:
        return await self.board.assign(actor.own_name(), action.id, action.owner)

    @handles(DropTask)
    async def drop(self, action: DropTask, actor: Actor) -> Task:
        return await self.board.drop(actor.own_name(), action.id)
