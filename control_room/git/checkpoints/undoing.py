"""Takes turns back and brings them back, or says why that would lose someone's work.

The checkout is saved and the changes are recorded before the first is made. Each change leaves a
name with its old value or its new one, so work that was cut off can be repeated or reversed.
"""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from control_room.base.errors import RoomError, explain
from control_room.git.checkpoints import files, plan
from control_room.git.checkpoints.log import SavedTurn, SavedUndo, TurnLog
from control_room.git.checkpoints.plan import Changes
from control_room.git.checkpoints.repository import blobs_in, commit_in
from control_room.git.checkpoints.snapshots import Snapshots
from control_room.git.run import GitError, printable
from control_room.git.state import operation_in_progress, some
from control_room.model.checkpoints import Reversal

_MOST_COMMITS = 50


@dataclass
class Proposal:
    """Holds what an undo or a redo would change."""

    turns: list[int]
    path: str | None
    snapshots: list[str]
    """The checkout as it is, then the snapshots that the changes come from."""
    changes: Changes
    left_alone: list[str]
    objections: list[str]
    """The reasons against it that `--force` overrides."""
    commits: list[str] = field(default_factory=list)
    """The commits that would leave the branch, oldest first."""


def propose_undo(log: TurnLog, agent: str, first: int | None, path: str | None) -> Proposal:
    """Return what taking back the last turn that changed something, or all from `first`, does."""
    snapshots = log.snapshots
    turns = _turns_to_undo(log, agent, first, path)
    steps = []
    never_saved: set[str] = set()
    for turn in turns:
        step, left_out = snapshots.changes(turn.before, turn.after or turn.before)
        # A file that has outgrown the limit has a saved copy, which returns once its place is free.
        step["files"] |= {name: (old, new) for name, (old, new) in left_out.items() if old}
        never_saved |= {name for name, (old, _) in left_out.items() if not old}
        if path is not None:
            chosen = {name: pair for name, pair in step["files"].items() if name == path}
            step = plan.no_changes() | {"files": chosen}
        steps.append(step)
    proposal = _propose(snapshots, steps, [turn.number for turn in turns], path)
    proposal.snapshots += [turn.before for turn in turns]
    never_saved -= proposal.changes["files"].keys()
    if path is None:
        proposal.left_alone = sorted({*never_saved, *proposal.left_alone})
    elif path in proposal.left_alone:
        raise RoomError(
            f"{printable(path)} is too large to save, or git ignores it, so a redo could not bring "
            "it back. Move it away, and run this again to get the saved copy."
        )
    elif path in never_saved:
        raise RoomError(
            f"No copy of {printable(path)} was saved before that turn, since it was too large or "
            "git ignored it."
        )
    proposal.objections += _doubts_about_authors(log, turns, proposal.changes)
    head = snapshots.read(proposal.snapshots[0]).refs["HEAD"]
    known_heads = [
        snapshots.read(id).refs["HEAD"] for id in (turns[0].before, turns[-1].after or "")
    ]
    if path is None and head.startswith("refs/") and head not in known_heads:
        proposal.objections.append(f"The checkout has since switched to {_short(head)}.")
    _check_commits(snapshots, proposal, list(snapshots.read(turns[0].before).refs.values()))
    return proposal


def propose_redo(log: TurnLog, agent: str) -> Proposal:
    """Return what reversing the agent's last undo does."""
    undone = log.last_undo(agent)
    if undone is None:
        raise RoomError(f"Nothing of {agent}'s has been undone, so there is nothing to redo.")
    proposal = _propose(log.snapshots, [undone.changes], undone.turns, undone.path)
    then, now = (log.snapshots.read(each.snapshots[0]).refs for each in (undone, proposal))
    if undone.path is None and "HEAD" not in undone.changes["refs"] and then["HEAD"] != now["HEAD"]:
        proposal.objections.append(f"The checkout has since switched to {_short(now['HEAD'])}.")
    _check_commits(log.snapshots, proposal, list(then.values()))
    return proposal


def _turns_to_undo(
    log: TurnLog, agent: str, first: int | None, path: str | None
) -> list[SavedTurn]:
    saved = log.turns_of(agent)
    if first is not None:
        find_turn(log, agent, first)
    # Undoing a whole turn may have left a file alone, which can still be restored by itself.
    turns = [turn for turn in saved if turn.changed and (not turn.undone or path in turn.left_out)]
    if path is not None:
        turns = [turn for turn in turns if path in turn.files]
    turns = turns[-1:] if first is None else [turn for turn in turns if turn.number >= first]
    if not turns:
        since = "" if first is None else f" from turn {first} on"
        what = "a file" if path is None else printable(path)
        hint = "" if path is None else _suggest_path(saved, path)
        raise RoomError(
            f"{agent} has no turn{since} that changed {what} and is not undone yet.{hint}"
        )
    return turns


def _suggest_path(turns: Sequence[SavedTurn], path: str) -> str:
    """Return a sentence that names the changed files with the same last part, or an empty one."""
    changed = {name for turn in turns if not turn.undone for name in turn.files}
    alike = sorted(name for name in changed - {path} if Path(name).name == Path(path).name)
    if not alike:
        return ""
    return f" A path starts at the top of the checkout. Did you mean {some(alike)}?"


def find_turn(log: TurnLog, agent: str, number: int) -> SavedTurn:
    saved = log.turns_of(agent)
    for turn in saved:
        if turn.number == number:
            return turn
    kept = f"They run from {saved[0].number} to {saved[-1].number}." if saved else "It has none."
    raise RoomError(f"{agent} has no checkpoint for turn {number}. {kept}")


def _propose(
    snapshots: Snapshots, steps: Sequence[Changes], turns: list[int], path: str | None
) -> Proposal:
    top = snapshots.top
    operation = operation_in_progress(top)
    if operation and path is None:
        raise RoomError(f"{top} has {operation} in progress. Finish it or abort it first.")
    current = snapshots.take()
    changes, changed_since = plan.reverse(steps, snapshots.values(current))
    uncovered = frozenset(snapshots.read(current).uncovered)
    left_alone = [
        name
        for name, (old, _) in changes["files"].items()
        if not old and plan.is_within(name, uncovered) and os.path.lexists(top / name)
    ]
    for name in left_alone:
        del changes["files"][name]
    blocking = files.in_the_way(top, changes["files"])
    if blocking:
        raise RoomError(
            f"Files cannot be put back where {some(blocking)} is. Move that away first."
        )
    _, head = changes["refs"].get("HEAD", ("", ""))
    for branch in (name for name in (*changes["refs"], head) if name.startswith("refs/")):
        folder = snapshots.repository.other_checkout_of(branch)
        if folder:
            raise RoomError(f"{_short(branch)} is checked out in {folder}. Switch that one away.")
    later = [_short(name) for name in changed_since if name not in left_alone]
    objections = [f"It would also undo a later change to {some(later)}."] if later else []
    return Proposal(turns, path, [current], changes, left_alone, objections)


def _doubts_about_authors(log: TurnLog, turns: Sequence[SavedTurn], changes: Changes) -> list[str]:
    """Return a line for each cause to think that some of the turns' changes are not the agent's."""
    doubts = []
    for turn in turns:
        if turn.cut_off:
            doubts.append(
                f"The end of turn {turn.number} was saved late, as after a crash, so that turn "
                "may hold changes that others made afterwards."
            )
        if turn.read_notice:
            doubts.append(
                f"In turn {turn.number}, {turn.agent} was only told of an undo, so the change to "
                f"{some(turn.files)} may be yours."
            )
        for other in log.turns:
            if other.agent == turn.agent or other.undone or other.ended is None:
                continue
            shared = sorted(changes["files"].keys() & set(turn.files) & set(other.files))
            if shared and other.created < (turn.ended or 0) and turn.created < other.ended:
                doubts.append(
                    f"{other.agent} worked in the same folder during turn {turn.number}, so the "
                    f"change to {some(shared)} may be {other.agent}'s."
                )
    return list(dict.fromkeys(doubts))


def _check_commits(snapshots: Snapshots, proposal: Proposal, earlier: Sequence[str]) -> None:
    """List the commits that would be dropped, and object if a new one is merged or pushed.

    `earlier` holds the values of the refs before the turns. A commit of theirs is not new.
    """
    repository, moved = snapshots.repository, proposal.changes["refs"]
    if not moved:
        return
    now = snapshots.read(proposal.snapshots[0]).refs
    then = now | {name: new for name, (_, new) in moved.items()}
    tips = _commits_among([old for old, _ in moved.values()])
    staying = _commits_among([commit_in(then), *(new for _, new in moved.values())])
    proposal.commits = repository.commits(tips, staying)
    made = repository.commits(tips, [*staying, *_commits_among(earlier)])
    holders = [ref for ref in repository.refs_that_hold(made[:_MOST_COMMITS]) if ref not in moved]
    holders += repository.branches_that_squashed(made)
    for kind, verb in (("heads", "merged into"), ("remotes", "pushed to"), ("tags", "tagged as")):
        names = [_short(ref) for ref in holders if ref.startswith(f"refs/{kind}/")]
        if names:
            proposal.objections.append(f"Its commits are already {verb} {some(names)}.")


def _commits_among(values: Sequence[str]) -> list[str]:
    return [value for value in values if value and not value.startswith("refs/")]


def _short(name: str) -> str:
    return name.split("/", 2)[-1] if name.startswith("refs/") else name


def describe(snapshots: Snapshots, proposal: Proposal) -> Reversal:
    """Return a proposal as a person is shown it."""
    changes = proposal.changes
    _, head = changes["refs"].get("HEAD", ("", ""))
    subjects = snapshots.repository.subjects(proposal.commits[-_MOST_COMMITS:])
    return Reversal(
        turns=proposal.turns,
        files=snapshots.diff(changes["files"]),
        staged=[printable(path) for path in changes["index"]],
        commits=[printable(subject) for subject in subjects],
        branch=printable(_short(head)) or None,
        moves_branch=bool(changes["refs"]),
        left_alone=[printable(path) for path in proposal.left_alone],
        objections=[printable(line) for line in proposal.objections],
    )


def undo(log: TurnLog, agent: str, proposal: Proposal) -> None:
    record = SavedUndo(
        agent=agent,
        created=time.time(),
        turns=proposal.turns,
        changes=proposal.changes,
        snapshots=proposal.snapshots,
        path=proposal.path,
    )
    earlier = log.last_undo(agent)
    if (
        earlier
        and not earlier.finished
        and (earlier.turns, earlier.path) == (record.turns, record.path)
    ):
        record.changes = plan.combine(earlier.changes, record.changes)
        record.snapshots = earlier.snapshots + record.snapshots
        log.undos.remove(earlier)
    log.undos.append(record)
    log.save(durably=True)
    _apply(log.snapshots, proposal.changes)
    record.finished = True
    _mark(log, record, undone=True)


def redo(log: TurnLog, agent: str, proposal: Proposal) -> None:
    record = log.last_undo(agent)
    assert record
    record.finished = False
    _mark(log, record, undone=False)
    _apply(log.snapshots, proposal.changes)
    log.undos.remove(record)
    log.save(durably=True)


def _mark(log: TurnLog, record: SavedUndo, *, undone: bool) -> None:
    for turn in log.turns_of(record.agent):
        if turn.number in record.turns and record.path is None:
            turn.undone = undone
    log.save(durably=True)


def _apply(snapshots: Snapshots, changes: Changes) -> None:
    """Make the changes. The index goes first, since its lock is the likeliest thing to fail."""
    repository, top, index = snapshots.repository, snapshots.top, changes["index"]
    try:
        repository.copy_out(_commits_among([old for old, _ in changes["refs"].values()]))
        commits = _commits_among([new for _, new in changes["refs"].values()])
        repository.copy_back([*commits, *blobs_in(new for _, new in index.values())])
        repository.set_index(index)
        repository.set_refs(changes["refs"])
        written = {path: new.split() for path, (_, new) in changes["files"].items() if new}
        for path in changes["files"].keys() - written.keys():
            files.remove(top, path)
        contents = snapshots.contents([id for _, id in written.values()])
        for (path, (mode, _)), content in zip(written.items(), contents, strict=True):
            files.write(top, path, mode, content)
    except (GitError, OSError) as error:
        raise RoomError(
            f"It stopped part of the way, and nothing is lost. {explain(error)}\n"
            "Remove the cause. Then `undo` takes the turn back whole, and `redo` keeps it whole."
        ) from None
