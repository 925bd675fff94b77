"""Carries out changes to the board, one at a time.

A change is stored in one transaction with the messages that tell of it, so a crash can neither lose
such a message nor send it twice.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from control_room.agents.roster import Roster
from control_room.base.errors import RoomError
from control_room.base.text import excerpt, suggestion
from control_room.model import OPERATOR, SYSTEM, WAITING, Message, new_id
from control_room.model.events import Events, TaskChanged
from control_room.model.linked_teams import LinkedTeam
from control_room.model.links import split_room
from control_room.model.meta import MessageMeta
from control_room.model.tasks import Task
from control_room.relay.draft import Draft
from control_room.relay.relay import Relay
from control_room.room.board import checks, decisions, wording
from control_room.room.board.change import Change, Note
from control_room.room.board.checkouts import Checkouts
from control_room.room.board.graph import TaskGraph
from control_room.store.store import Store

T = TypeVar("T")
DoneCheck = Callable[[Task], Awaitable[str | None]]
"""Returns why a task does not count as done, or None to accept it. It may take long."""


async def accept_all(task: Task) -> None:
    """Accept every task as done."""


class Board:
    """Changes the tasks in `graph`. An `actor` is the name of an agent, or `operator`."""

    def __init__(
        self,
        graph: TaskGraph,
        roster: Roster,
        relay: Relay,
        store: Store,
        events: Events,
        check_done: DoneCheck = accept_all,
    ) -> None:
        self.graph = graph
        self._roster = roster
        self._relay = relay
        self._store = store
        self._events = events
        self._check_done = check_done
        self._checkouts = Checkouts(roster)
        self._changing = asyncio.Lock()

    async def open(self) -> None:
        self.graph.put(await self._store.tasks())

    async def add(
        self, actor: str, title: str, body: str, owner: str | None, after: Sequence[str]
    ) -> Task:
        name, place = None if owner is None else self.owner_named(owner), self._place(actor)
        return await self._change_one(
            actor, lambda change: decisions.add(change, title, body, name, after, place)
        )

    async def edit(
        self, actor: str, id: str, title: str | None, body: str | None, after: Sequence[str] | None
    ) -> Task:
        return await self._change_one(
            actor, lambda change: decisions.edit(change, id, title, body, after)
        )

    async def assign(self, actor: str, id: str, owner: str) -> Task:
        name, place = self.owner_named(owner), self._place(actor)
        return await self._change_one(
            actor, lambda change: decisions.assign(change, id, name, place)
        )

    async def claim(self, actor: str, id: str | None) -> Task:
        agent = self._roster.find(actor)
        if agent and agent.over_budget:
            raise RoomError(f"{actor} is over budget, so it cannot claim a task.")
        return await self._change_one(actor, lambda change: decisions.claim(change, id))

    async def finish(self, actor: str, id: str, result: str, *, check: bool = True) -> Task:
        """Mark a task as done. If the check refuses, it stays open and the error says why."""
        if not check and actor != OPERATOR:
            raise RoomError("Only the operator may call a task done without its check.")
        result = checks.checked_text(result, "result")
        task = decisions.finishable(Change(self.graph, actor, time.time()), id)
        branch, commits = await self._checkouts.work_for(task, self.graph.prerequisites(task))
        proposed = replace(task, result=result, branch=branch, commits=tuple(commits))
        refusal = await self._check_done(proposed) if check else None
        if refusal:
            text = f"Task {task.label} is not done yet. {refusal}"
            if actor != task.owner:
                await self.change(SYSTEM, lambda change: decisions.tell_owner(change, id, text))
            raise RoomError(text)
        return await self._change_one(
            actor, lambda change: decisions.finish(change, id, result, branch, commits)
        )

    async def block(self, actor: str, id: str, reason: str) -> Task:
        return await self._change_one(actor, lambda change: decisions.block(change, id, reason))

    async def drop(self, actor: str, id: str) -> Task:
        return await self._change_one(actor, lambda change: decisions.drop(change, id))

    async def resume(self, id: str) -> None:
        """Let a task go on if it was blocked or idle, since the operator has answered its owner."""
        await self.change(OPERATOR, lambda change: decisions.resume(change, id))

    async def report_merged(self, branch: str) -> None:
        """Tell whoever added the tasks that were done on a branch that it was merged."""
        await self.change(SYSTEM, lambda change: decisions.merged(change, branch))

    def brief(self, task: Task) -> str:
        return wording.brief(task, self.graph.prerequisites(task))

    async def change(self, actor: str, decide: Callable[[Change], T]) -> T:
        """Make a change, and finish it even if the caller stops waiting."""
        return await asyncio.shield(self._change(actor, decide))

    async def _change_one(self, actor: str, decide: Callable[[Change], Task]) -> Task:
        return self.graph[(await self.change(actor, decide)).id]

    async def _change(self, actor: str, decide: Callable[[Change], T]) -> T:
        async with self._changing:
            handovers = await self._handovers()
            with Change(self.graph, SYSTEM, time.time()) as change:
                self._catch_up(change, handovers)
                change.actor = actor
                outcome = decide(change)
                decisions.hand_out(change)
            if change.tasks:
                await self._commit(change)
            return outcome

    async def _handovers(self) -> list[tuple[Task, Message | None]]:
        """Return each task that is on its way to its owner, with its message as it stands."""
        sent = {task.message: task for task in self.graph.all_in_hand() if task.message}
        waiting = self._relay.open_messages.get
        return [(task, waiting(id) or await self._store.message(id)) for id, task in sent.items()]

    def _catch_up(self, change: Change, handovers: list[tuple[Task, Message | None]]) -> None:
        """Record which tasks have reached their owners, which never will, and who has left."""
        for task, message in handovers:
            # Only a message that waits no more can have been pruned.
            if message is None or message.status in ("delivered", "answered"):
                decisions.arrived(change, task)
            elif message.status == "delivering" and not task.handover:
                change.being_delivered.add(message.id)
            elif message.status not in WAITING and self._relay.reaches(message.to):
                decisions.did_not_arrive(change, task, message.reason or message.status)
        for owner in self.graph.owners():
            if not self._relay.reaches(owner):
                decisions.owner_left(change, owner)

    async def _commit(self, change: Change) -> None:
        tasks = change.tasks
        change.withdrawn += self._outdated_notes(change)
        self._withdraw(change)
        messages: list[Message] = []
        given = {note.task for note in change.notes if note.hands_over}
        for task in list(tasks.values()):
            starts = task.id in given or (task.status == "doing" and task.owner == change.actor)
            if starts and task.base is None:
                tasks[task.id] = replace(task, base=await self._checkouts.head(task.owner))
        for note in change.notes:
            task = tasks.get(note.task) or self.graph[note.task]
            crosses = note.hands_over and self._relay.directory.team_of(note.to)
            if crosses:  # The other room's board says how to end it.
                earlier = [tasks.get(id) or self.graph[id] for id in task.after]
                note = note._replace(text=wording.description(task, earlier))
            messages.append(self._message_for(note, task))
            if note.hands_over:
                id = messages[-1].id
                tasks[task.id] = replace(task, message=id, handover=id if crosses else None)
        await self._store.save_tasks(list(tasks.values()), messages)
        self.graph.put(tasks.values())
        for message in messages:
            self._relay.send_stored(message)
        for task in tasks.values():
            self._events.emit(TaskChanged(task))

    def _outdated_notes(self, change: Change) -> list[str]:
        """Return the unread notes from far owners that new ones replace. No queue limits them."""
        return [
            message.id
            for note in change.notes
            if self._relay.directory.team_of(note.sender)
            and (task := self.graph.find(note.task))
            and task.owner == note.sender
            for message in self._relay.open_messages.waiting(note.to)
            if (message.sender, message.meta.about_task) == (note.sender, note.task)
            and not message.attempts
        ]

    def _withdraw(self, change: Change) -> None:
        """Drop the messages that a change has made needless."""
        open_messages, why = self._relay.open_messages, "withdrawn, since its task changed"
        unsent = [id for id in change.withdrawn if id not in change.being_delivered]
        found = filter(None, map(open_messages.get, unsent))
        open_messages.gather([replace(m, status="dropped", hold=None, reason=why) for m in found])

    def _message_for(self, note: Note, task: Task) -> Message:
        to, text = note.to, note.text
        if not self._relay.reaches(to):
            to, text = OPERATOR, f"For {to}, which has left the room: {text}"
        draft = Draft(
            note.sender,
            to,
            text,
            alone=note.hands_over,
            unverified=note.sender in self._relay.directory.outside,
            place=(task.chain, task.hops) if note.hands_over and task.chain else None,
            meta=MessageMeta(about_task=task.id, no_notice=note.hands_over),
        )
        return self._relay.prepare(draft)

    def _place(self, actor: str) -> decisions.Place:
        """Return the chain and hop count of a message that the actor would send at this moment.

        A task keeps that place, so a long plan is one hop, while tasks that beget tasks add up.
        """
        return self._relay.hop_counter.next_hop(actor, f"t{new_id()}")

    def owner_named(self, name: str) -> str:
        """Return an owner's name as the room spells it. Raises RoomError for an unknown one."""
        wanted, directory = name.strip().removeprefix("@"), self._relay.directory
        found = OPERATOR if wanted.casefold() == OPERATOR else directory.find(wanted)
        if team := directory.team_of(wanted):
            found = _linked_owner(team, wanted)
        if found and self._relay.reaches(found) and found not in directory.transport_queues:
            return found
        names = [agent.name for agent in self._roster if self._relay.reaches(agent.name)]
        names += directory.linked_addresses(far_only=True)
        raise RoomError(
            f"No agent that can take a task is called {excerpt(name)!r}.{suggestion(name, names)} "
            f"The agents are: {', '.join(names) or 'none'}."
        )


def _linked_owner(team: LinkedTeam, address: str) -> str | None:
    """Return an owner in a linked room as that room spells it, or None if it has no such name."""
    if not team.is_far:
        raise RoomError(f"{team.room} links this room, so it takes mail from here, but no task.")
    if not (team.up or team.members):
        raise RoomError(
            f"The link to {team.room} has not been up yet, so its agents are not known. "
            "`control-room status` says why."
        )
    name = split_room(address)[0]
    return team.address(name) if team.member(name) else None
