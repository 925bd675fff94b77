"""Decides what each request or happening does to the board. No I/O, and no clock of its own.

A task is `waiting` until its prerequisites are done, and then `ready`. Its owner is sent one ready
task at a time, which is `doing` once the message has arrived. A task without an owner is `doing`
once it is claimed. It ends as `done` or `dropped`, and may be `blocked` on the way.

Each function records its outcome in a `Change`, or raises RoomError with the cause.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from control_room.base.errors import RoomError, UsageError
from control_room.model import OPERATOR
from control_room.model.tasks import Task, TaskProblem
from control_room.room.board import checks, wording
from control_room.room.board.change import Change, Note

MOST_OPEN = 10_000
Place = tuple[str, int]
"""A chain of messages and a hop count, for the loop guard."""
_NO_PROBLEM: dict[str, Any] = {"problem": None, "reason": None}


# What agents and the operator ask for


def add(
    change: Change, title: str, body: str, owner: str | None, after: Sequence[str], place: Place
) -> Task:
    if change.graph.count_open() >= MOST_OPEN:
        raise RoomError(f"The board holds its limit of {MOST_OPEN:,} open tasks. Drop some first.")
    task = Task(
        id=change.graph.next_id(),
        title=checks.checked_title(title),
        body=checks.checked_text(body, "body"),
        owner=owner,
        after=checks.checked_prerequisites(change, after),
        added_by=change.actor,
        created=change.now,
    )
    return _offer(change, task, assigned_by=change.actor, chain=place[0], hops=place[1])


def edit(
    change: Change, id: str, title: str | None, body: str | None, after: Sequence[str] | None
) -> Task:
    """Change the parts that are not None. An owner that has the task already is told."""
    task = before = checks.open_task(change, id)
    checks.require_actor(change, task, "edit", task.added_by)
    if title is not None:
        task = change.put(task, title=checks.checked_title(title))
    if body is not None:
        task = change.put(task, body=checks.checked_text(body, "body"))
    if after is not None:
        task = change.put(task, after=checks.checked_prerequisites(change, after, task))
    return task if task == before else edited(change, task)


def edited(change: Change, task: Task) -> Task:
    """Pass a task's new text on. One that a linked room has is handed over again."""
    # Its message must not carry an agent's new words in the operator's name.
    task = change.put(task, assigned_by=change.actor)
    if task.problem == "blocked":
        return task
    prerequisites = change.graph.prerequisites(task)
    goes_on = task.status == "doing" and not task.handover
    if goes_on and all(earlier.status == "done" for earlier in prerequisites):
        change.tell(
            task.owner, task, f"Your task has changed. {wording.brief(task, prerequisites)}"
        )
        return task
    if any(earlier.status == "dropped" for earlier in prerequisites):
        return task
    task = _take_back(change, task, "has to wait for another task")
    if task.problem == "owner released":
        return _offer(change, task, problem=task.problem, reason=task.reason)
    return _offer(change, task)


def assign(change: Change, id: str, owner: str, place: Place) -> Task:
    """Give a task to an owner. A blocked one goes on, without any dropped prerequisite."""
    task = checks.open_task(change, id)
    if task.owner:
        checks.require_actor(change, task, "assign", task.added_by, task.owner)
    if task.problem == "prerequisite dropped":
        checks.require_actor(change, task, "assign", task.added_by)
    if owner == task.owner and task.problem is None:
        return task
    if owner != task.owner:
        task = change.put(_take_back(change, task, f"was given to {owner}"), base=None, began=None)
    after = tuple(t.id for t in change.graph.prerequisites(task) if t.status != "dropped")
    sender = {"assigned_by": change.actor, "chain": place[0], "hops": place[1]}
    return _offer(change, task, owner=owner, after=after, **sender)


def claim(change: Change, id: str | None) -> Task:
    """Make a task the actor's current one. With no id, it is the oldest that it may have."""
    graph, actor = change.graph, change.actor
    in_hand = graph.in_hand(actor)
    if id is not None:
        task = checks.open_task(change, id)
    elif in_hand and in_hand.message:
        task = in_hand
    elif found := graph.next_ready(actor) or graph.next_ready(None):
        task = found
    else:
        raise RoomError("No task is ready to be claimed.")
    if task.owner not in (None, actor):
        raise RoomError(f"Task {task.label} is {task.owner}'s.")
    if in_hand and in_hand.id != task.id:
        raise RoomError(f"You have task {in_hand.label}. Finish it or block it first.")
    checks.require_prerequisites(change, task)
    task = _take_back(change, task, "was claimed")
    return change.put(
        task, owner=actor, status="doing", began=task.began or change.now, **_NO_PROBLEM
    )


def finishable(change: Change, id: str) -> Task:
    """Return a task that the actor may call done."""
    task = checks.open_task(change, id)
    if task.owner is None and change.actor != OPERATOR:
        raise RoomError(f"Task {task.label} has no owner. Claim it first.")
    checks.require_actor(change, task, "finish", task.owner)
    checks.require_prerequisites(change, task)
    return task


def finish(
    change: Change, id: str, result: str, branch: str | None, commits: Sequence[str]
) -> Task:
    task = _take_back(change, finishable(change, id), "was marked as done")
    task = change.put(
        task,
        status="done",
        began=task.began or change.now,
        ended=change.now,
        result=checks.checked_text(result, "result") or None,
        branch=branch,
        commits=tuple(commits),
        **_NO_PROBLEM,
    )
    change.tell(task.added_by, task, wording.done(task))
    for later in change.graph.dependents(task.id):
        if later.status == "waiting" and not checks.unmet_prerequisites(change, later):
            change.put(later, status="ready")
    return task


def block(change: Change, id: str, reason: str) -> Task:
    task = checks.open_task(change, id)
    checks.require_actor(change, task, "block", task.added_by, task.owner)
    reason = checks.checked_text(reason, "reason")
    if not reason:
        raise UsageError("The reason is empty. Say what the task needs in order to go on.")
    if task.problem == "prerequisite dropped":
        raise RoomError(f"Task {task.label} is blocked already. {task.reason}")
    return blocked(change, _take_back(change, task, "was blocked"), reason)


def blocked(change: Change, task: Task, reason: str) -> Task:
    return _report(change, change.put(task, status="blocked"), "blocked", reason)


def resume(change: Change, id: str) -> None:
    """Reopen a blocked or idle task. It is sent again only if its owner cannot simply go on."""
    task = change.graph[id]
    if task.owner is None or task.problem not in ("blocked", "idle"):
        return
    is_free = change.graph.in_hand(task.owner) in (None, task)
    if (
        is_free
        and task.began
        and not task.handover
        and not checks.unmet_prerequisites(change, task)
    ):
        change.put(task, status="doing", reminded=False, **_NO_PROBLEM)
    else:
        _offer(change, task)


def drop(change: Change, id: str) -> Task:
    """End a task undone. Those that wait on it are blocked."""
    task = checks.open_task(change, id)
    checks.require_actor(change, task, "drop", task.added_by, task.owner)
    was_told = task.owner if task.status == "doing" else None
    task = _take_back(change, task, "was dropped")
    task = change.put(task, status="dropped", ended=change.now, **_NO_PROBLEM)
    if task.added_by != was_told:
        change.tell(task.added_by, task, f"Task {task.label} was dropped.")
    reason = (
        f"It waits on {task.label}, which was dropped. "
        "Assign it to go on without that, or edit it, or drop it."
    )
    for later in change.graph.dependents(task.id):
        _report(change, change.put(later, status="blocked"), "prerequisite dropped", reason)
    return task


# What happens in the room


def hand_out(change: Change) -> None:
    """Send each free owner its next ready task. Call this at the end of every change."""
    graph = change.graph
    for owner in graph.owners():
        task = None if graph.in_hand(owner) else graph.next_ready(owner)
        if task is None:
            continue
        sender = task.assigned_by or task.added_by
        if sender == owner == OPERATOR:
            arrived(change, task)
        else:
            text = wording.brief(task, graph.prerequisites(task))
            change.notes.append(Note(change.put(task).id, sender, owner, text, hands_over=True))


def arrived(change: Change, task: Task) -> None:
    """Record that a task's message has reached its owner."""
    change.put(task, status="doing", message=None, began=task.began or change.now)


def did_not_arrive(change: Change, task: Task, why: str) -> None:
    reason = f"Its message did not reach {task.owner} ({why}). Assign it again, or drop it."
    blocked(change, change.put(task, message=None, handover=None), reason)


def owner_left(change: Change, owner: str) -> None:
    """Leave a departed owner's tasks to be claimed or assigned."""
    reason = f"Its owner {owner} has left the room. Assign it to another agent, or drop it."
    for task in change.graph.owned_by(owner):
        task = change.put(task, owner=None, message=None, handover=None, base=None, began=None)
        if task.status != "blocked":
            _report(change, _offer(change, task), "owner released", reason)


def owner_idle(change: Change, task: Task, *, interrupted: bool) -> None:
    """Remind an idle owner once, and after that call the operator.

    An owner that was interrupted is not reminded, since somebody wanted it to stop.
    """
    if interrupted:
        change.put(task, problem="idle", reason=f"{task.owner} was interrupted, and is idle.")
    elif task.reminded:
        change.put(task, problem="idle", reason=f"{task.owner} is idle, even after a reminder.")
    else:
        change.tell(task.owner, change.put(task, reminded=True), wording.reminder(task))


def owner_working(change: Change, task: Task) -> None:
    change.put(task, **_NO_PROBLEM)


def tell_owner(change: Change, id: str, text: str) -> None:
    task = change.put(change.graph[id])
    change.tell(task.owner, task, text)


def merged(change: Change, branch: str) -> None:
    """Tell whoever added the tasks that were done on a branch that it was merged."""
    by_adder: dict[str, list[Task]] = {}
    for task in change.graph.unmerged(branch):
        by_adder.setdefault(task.added_by, []).append(change.put(task, merged=True))
    by_adder.pop(OPERATOR, None)  # Only the operator merges.
    for adder, tasks in by_adder.items():
        listed = ", ".join(task.label for task in tasks)
        change.tell(adder, tasks[0], f"The branch {branch} was merged, with {listed}.")


# Shared steps


def _offer(change: Change, task: Task, **fields: Any) -> Task:
    """Make a task `ready` or `waiting`, as its prerequisites allow, with no problem."""
    task = change.put(task, **(_NO_PROBLEM | fields), reminded=False)
    return change.put(
        task, status="waiting" if checks.unmet_prerequisites(change, task) else "ready"
    )


def _take_back(change: Change, task: Task, what_happened: str) -> Task:
    """Withdraw a task's message if it is on its way, or tell an owner that is at work to stop."""
    if task.status == "doing" or task.message in change.being_delivered:
        change.tell(task.owner, task, f"Task {task.label} {what_happened}. Stop working on it.")
    if task.message:
        change.withdrawn.append(task.message)
    return change.put(task, message=None, handover=None)


def _report(change: Change, task: Task, problem: TaskProblem, reason: str) -> Task:
    """Give a task a problem, which calls the operator, and tell the agent that added it."""
    task = change.put(task, problem=problem, reason=reason)
    if task.added_by != OPERATOR:
        state = "is blocked" if task.status == "blocked" else "has no owner"
        change.tell(task.added_by, task, f"Task {task.label} {state}: {reason}")
    return task
