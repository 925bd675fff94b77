"""Writes the first message of an agent that has moved to another CLI. No I/O."""

from __future__ import annotations

from collections.abc import Container, Sequence

from msgspec import Struct

from control_room.base.text import clean, count, excerpt
from control_room.model import FileChange, Turn
from control_room.model.tasks import Task

THREAD = "handoff"
MOST_TURNS = 4
MOST_FILES = 40
_MOST_TASKS = 10
_DIFF_CHARACTERS = 8000


class WorkSoFar(Struct, frozen=True):
    """Holds what the room knows of an agent's work."""

    first_task: str | None
    """The `task` of its settings."""
    current_task: Task | None
    open_tasks: Sequence[Task]
    turns: Sequence[Turn]
    """The latest ones, oldest first."""
    changes: Sequence[FileChange] | str
    """Its changed files, or why they could not be read."""
    readable: Container[str]
    """The changed files that no rule keeps from it. Only their diffs are quoted."""
    branch: str | None


def brief(name: str, old_cli: str, work: WorkSoFar) -> str:
    """Return the brief. Each of its parts has a limit, however much work there is."""
    opening = (
        f"You take over as {name}, who ran on {old_cli} until a moment ago. You have its name, "
        "folder, files, tasks and mail, but not its conversation. Lines that start with > are "
        "quoted from its records."
    )
    closing = (
        "Look at the files before you change them, since its last turn may have been cut short. "
        "Then finish what is open. If nothing is, end your turn."
    )
    return "\n\n".join([opening, *_tasks(work), *_turns(work.turns), *_changes(work), closing])


def _tasks(work: WorkSoFar) -> list[str]:
    parts = []
    if work.first_task:
        parts.append(f"Its first task, which may be done:\n{_quoted(work.first_task, 2000)}")
    if task := work.current_task:
        text = _quoted(f"{task.label}\n{task.body}", 3000)
        parts.append(f"Its task on the board ({task.status}), for you to end:\n{text}")
    others = [task for task in work.open_tasks if task != work.current_task]
    if others:
        lines = [f"- {excerpt(task.label, 100)} ({task.status})" for task in others[:_MOST_TASKS]]
        parts.append("\n".join([f"It has {count(len(others), 'other open task')}:", *lines]))
    return parts


def _turns(turns: Sequence[Turn]) -> list[str]:
    parts = []
    for number, turn in enumerate(turns, 1):
        lines = [f"Recent turn {number} of {len(turns)} ({turn.status}). It was told:"]
        is_unfinished = number == len(turns) and turn.status != "ok"
        lines.append(_quoted(turn.input, 6000 if is_unfinished else 800))
        if turn.output:
            lines += ["It said:", _quoted(turn.output, 800)]
        parts.append("\n".join(lines))
    return parts


def _changes(work: WorkSoFar) -> list[str]:
    if isinstance(work.changes, str):
        return [f"Its changes could not be listed: {excerpt(work.changes, 300)}"]
    if not work.changes:
        return ["Git shows no changes of its own."]
    if work.branch:
        where = f"on the branch {work.branch}, committed or not"
    else:
        where = "uncommitted in its folder, which others may share"
    listed = [f"Changes in {count(len(work.changes), 'file')}, {where}:"]
    diffs, space = [], _DIFF_CHARACTERS
    for file in work.changes[:MOST_FILES]:
        line = f"- {excerpt(file.path, 120)} +{file.added} -{file.removed}"
        if file.path in work.readable and len(file.patch) <= space:
            diffs.append(_quoted(file.patch, space))
            space -= len(diffs[-1])
        else:
            line += " (not quoted below)"
        listed.append(line)
    if len(work.changes) > MOST_FILES:
        listed.append(f"- and {len(work.changes) - MOST_FILES} more")
    return ["\n".join(listed), *diffs]


def _quoted(text: str, most: int) -> str:
    """Return a text as a quotation. One that is too long loses its middle."""
    text = clean(text).strip()
    if len(text) > most:
        text = f"{text[: most // 2]}\n[…]\n{text[-(most // 2) :]}"
    return "\n".join(f"> {line}" for line in text.splitlines())
