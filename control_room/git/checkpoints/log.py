"""Records which snapshots surround each turn in one checkout, and which turns were undone."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path

import msgspec
from msgspec import Struct, field

from control_room.git.checkpoints.plan import Changes
from control_room.git.checkpoints.snapshots import Snapshots
from control_room.git.run import GitError
from control_room.model.checkpoints import KEPT_DAYS, KEPT_TURNS

_PRUNED_AT_ONCE = 20
"""Space is freed once this many turns have been forgotten, since that reads every object."""


class SavedTurn(Struct, kw_only=True):
    agent: str
    number: int
    created: float
    before: str
    after: str | None = None
    """None while the turn is open."""
    ended: float | None = None
    turn_id: str | None = None
    files: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Those of its files that were covered at only one of its ends, such as one that grew large."""
    changed: bool = False
    """Whether it changed a file, the index or the branch."""
    cut_off: bool = False
    """Whether its end could not be saved in time, as when the room was killed."""
    read_notice: bool = False
    """Whether the agent was only told of an undo, so that its changes may be the operator's."""
    undone: bool = False


class SavedUndo(Struct, kw_only=True):
    """Holds what an undo changes. It is written before the first change is made."""

    agent: str
    created: float
    turns: list[int]
    changes: Changes
    snapshots: list[str]
    """Those that hold what it overwrites, and what it writes."""
    path: str | None = None
    finished: bool = False


class _Contents(Struct):
    turns: list[SavedTurn] = field(default_factory=list)
    undos: list[SavedUndo] = field(default_factory=list)
    numbers: dict[str, int] = field(default_factory=dict)
    """The number of each agent's latest turn."""
    forgotten: int = 0


class TurnLog:
    """Holds the saved turns of all agents in one checkout. Use it from one thread at a time."""

    def __init__(self, top: Path, folder: Path) -> None:
        self.snapshots = Snapshots(top, folder)
        self._file = folder / "turns.json"
        self._contents = _Contents()
        try:
            # Unlike msgspec's, this JSON can hold a file name that is not UTF-8.
            self._contents = msgspec.convert(json.loads(self._file.read_bytes()), _Contents)
        except FileNotFoundError:
            pass
        except (ValueError, msgspec.ValidationError) as error:
            raise GitError(f"{self._file} is damaged ({error}). Move it away.") from None
        for turn in self.turns:
            turn.cut_off |= turn.after is None
        self.end_cut_off_turns()

    def end_cut_off_turns(self) -> None:
        """Close the turns whose end could not be saved in time, with the checkout as it is."""
        for turn in [turn for turn in self.turns if turn.cut_off and turn.after is None]:
            self.end(turn, self.snapshots.take(), turn.turn_id)

    @property
    def turns(self) -> list[SavedTurn]:
        return self._contents.turns

    @property
    def undos(self) -> list[SavedUndo]:
        return self._contents.undos

    def turns_of(self, agent: str) -> list[SavedTurn]:
        return [turn for turn in self.turns if turn.agent == agent]

    def last_undo(self, agent: str) -> SavedUndo | None:
        return next((undo for undo in reversed(self.undos) if undo.agent == agent), None)

    def save(self, *, durably: bool = False) -> None:
        draft = self._file.with_suffix(".tmp")
        with draft.open("w") as file:
            file.write(json.dumps(msgspec.to_builtins(self._contents)))
            if durably:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(self._file)

    def begin(self, agent: str, before: str) -> SavedTurn:
        numbers = self._contents.numbers
        numbers[agent] = numbers.get(agent, 0) + 1
        turn = SavedTurn(agent=agent, number=numbers[agent], created=time.time(), before=before)
        self.turns.append(turn)
        self.save()
        return turn

    def end(self, turn: SavedTurn, after: str, turn_id: str | None) -> None:
        """Close a turn. One that took no prompt and changed nothing is forgotten."""
        if after != turn.before:
            changes, left_out = self.snapshots.changes(turn.before, after)
            turn.files = sorted({*changes["files"], *changes["index"], *left_out})
            turn.left_out = sorted(left_out)
            turn.changed = any(changes.values()) or bool(left_out)
        turn.after, turn.ended, turn.turn_id = after, time.time(), turn_id
        if not (turn.changed or turn_id):
            self.turns.remove(turn)
            if self._contents.numbers[turn.agent] == turn.number:
                self._contents.numbers[turn.agent] -= 1
        self._forget_old(turn.agent)
        self.save()

    def _forget_old(self, agent: str) -> None:
        """Apply the caps. Turns that changed nothing are counted apart, and push out no other."""
        contents, oldest = self._contents, time.time() - KEPT_DAYS * 86400
        own = self.turns_of(agent)
        surplus = [turn for turn in own if turn.changed][:-KEPT_TURNS]
        surplus += [turn for turn in own if not turn.changed][:-KEPT_TURNS]
        kept = [turn for turn in self.turns if turn.created > oldest and turn not in surplus]
        contents.forgotten += len(self.turns) - len(kept)
        contents.turns = kept
        contents.undos = [undo for undo in self.undos if undo.created > oldest][-KEPT_TURNS:]

    @property
    def needs_pruning(self) -> bool:
        return self._contents.forgotten >= _PRUNED_AT_ONCE

    def prune(self) -> None:
        """Free the space of the turns that were forgotten."""
        self._contents.forgotten = 0
        self.save()
        used = {id for turn in self.turns for id in (turn.before, turn.after) if id}
        self.snapshots.keep_only(used.union(*(undo.snapshots for undo in self.undos)))
