"""Updates what a room has stored when its project folder has been renamed or moved."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Callable
from pathlib import Path

from control_room.base import workers
from control_room.base.errors import RoomError
from control_room.base.paths import MARK_VARIABLE, RoomPaths, project_folder, state_folder
from control_room.git import worktrees
from control_room.model import Worktree
from control_room.store.store import Store
from control_room.terminal import processes

_FACTS_WITH_PATHS = ("crew", "rules")
"""Spawned agents' folders and inherited rules, and the rules that the operator kept."""


async def finish_move(paths: RoomPaths, store: Store, warn: Callable[[str, str], None]) -> None:
    """Point stored paths and the agents' worktrees at the project's new place, if it has one."""
    if paths.moved_from is None:
        return
    await processes.end_marked(MARK_VARIABLE, str(state_folder(paths.moved_from)))
    for key in _FACTS_WITH_PATHS:
        if stored := await store.fact(key):
            moved = replace_folder(stored, project_folder(paths.moved_from), paths.root)
            await store.set_fact(key, moved)
    for tree in (await store.fact_as(dict[str, Worktree], "worktrees", {})).values():
        try:
            if await asyncio.to_thread(Path(tree.top).exists):
                await workers.PROGRAMS.run(worktrees.repair, paths.root, tree)
        except RoomError as error:
            warn(f"{tree.agent}:moved", f"{tree.agent}'s worktree did not follow the move. {error}")


def replace_folder(value: object, old: Path, new: Path) -> object:
    """Return JSON data in which each path at or below `old` is at or below `new`."""
    before, after = (json.dumps(str(folder))[1:-1] for folder in (old, new))
    whole_path = re.compile(rf"(?<![\w.-]){re.escape(before)}(?=[/\"')])")
    return json.loads(whole_path.sub(lambda _: after, json.dumps(value)))
