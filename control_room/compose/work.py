"""Builds the parts that follow the agents' work."""

from __future__ import annotations

from collections.abc import Callable

from control_room.compose.core import Core
from control_room.model import Leftover
from control_room.room.board.board import Board
from control_room.room.board.watcher import BoardWatcher
from control_room.room.linking.links import Links
from control_room.room.worktrees.checkpoints import SavedCheckouts
from control_room.room.worktrees.checks import Checks
from control_room.room.worktrees.confining import Confiner
from control_room.room.worktrees.done import DoneChecks
from control_room.room.worktrees.linked import LinkedBranches
from control_room.room.worktrees.manager import WorktreeManager
from control_room.room.worktrees.merges import MergeQueue
from control_room.room.worktrees.turn_checkpoints import CheckpointRecorder


class Work:
    """A room's worktrees, checks, merges, checkpoints and task board."""

    def __init__(
        self,
        core: Core,
        links: Links,
        agent_environment: Callable[[], dict[str, str]],
        leftovers: Callable[[], list[Leftover]],
    ) -> None:
        paths, settings, store, events = core.paths, core.settings, core.store, core.events
        roster, relay, lifetime = core.roster, core.relay, core.lifetime
        tasks, warn = core.tasks, core.warn
        linked = LinkedBranches(paths, relay.directory, links)
        self.worktrees = WorktreeManager(
            paths, settings, roster, store, events, tasks, warn, linked
        )
        confiner = Confiner(
            paths,
            settings,
            roster,
            self.worktrees,
            core.gate,
            core.agent_ports,
            agent_environment,
        )
        self.checks = Checks(settings, roster, self.worktrees, confiner, store, events, tasks)
        self.done_checks = DoneChecks(self.checks, roster, core.inbox, events)
        self.board = Board(core.task_graph, roster, relay, store, events, self.done_checks.refusal)
        self.merges = MergeQueue(
            paths,
            settings,
            self.worktrees,
            self.checks,
            confiner,
            self.board.report_merged,
            core.inbox,
            store,
            events,
            tasks,
            lifetime,
        )
        checkouts = SavedCheckouts(paths, settings, core.warnings.notes)
        self.checkpoints = CheckpointRecorder(checkouts, events, warn)

        def waits_for_operator(name: str) -> bool:
            """Return whether an agent has asked the operator something, or its turn was cut off."""
            if self.done_checks.waits_for_operator(core.task_graph.current(name)):
                return True
            asked = any(item.asks or item.kind == "question" for item in core.inbox.kept_for(name))
            return asked or any(leftover.agent == name for leftover in leftovers())

        self.board_watcher = BoardWatcher(
            self.board, roster, relay, store, events, lifetime, waits_for_operator
        )
