"""Shows the branch board: each agent's worktree, and how it stands against the project."""

from __future__ import annotations

from control_room.actions.subjects.worktrees import Clean, ListedWorktree, ListLosses, ListWorktrees
from control_room.git.state import some
from control_room.model.events import BranchChanged, TurnChanged
from control_room.model.links import split_room
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.changes import Changes
from control_room.ui.dialogs.dialog import Confirm
from control_room.ui.dialogs.finder import Finder
from control_room.ui.highlight import revealed
from control_room.ui.lines import Line, Span, spread, wrap
from control_room.ui.states import check_label


def _rows(tree: ListedWorktree, width: int) -> list[Line]:
    name = [Span(tree.agent, "bold"), Span(" (released)" if tree.released else "", "warning")]
    port = [Span(f"port {tree.port} " if tree.port else "", "muted")]
    state = [Span(f"{tree.ahead} ahead"), Span(f" · {tree.behind} behind", "muted")]
    if tree.problem:
        state = revealed(tree.problem, "error")
    if tree.dirty:
        state += [Span(" · ", "muted"), Span("uncommitted", "warning")]
    if tree.conflicts:
        state += [
            Span(" · ", "muted"),
            *revealed(f"will conflict in {some(tree.conflicts)}", "error"),
        ]
    state += check_label(tree.check, " · ")
    if tree.merging:
        state += [Span(" · ", "muted"), Span("merging", "info")]
    room = split_room(tree.agent)[1]
    return [
        spread(name + revealed("" if room else f"  {tree.branch}", "info"), port, width),
        *wrap(state, width, [Span("  ")], [Span("  ")]),
        revealed(f"  in {room}; Enter fetches it anew" if room else f"  {tree.path}", "muted"),
    ]


async def browse_worktrees(ui: ScreenContext) -> None:
    """List the worktrees. Enter shows one's changes, and Delete offers to remove it."""

    async def find(query: str) -> dict[str, ListedWorktree]:
        trees = await ui.do(ListWorktrees())
        return {tree.agent: tree for tree in trees if query.casefold() in tree.agent.casefold()}

    async def choose(tree: ListedWorktree) -> None:
        await Changes(ui, tree.agent).open()

    async def remove(tree: ListedWorktree) -> None:
        lost = await ui.do(ListLosses(tree.agent))
        listed = "\n".join(lost[:12])
        if len(lost) > 12:
            listed += f"\nand {len(lost) - 12} more"
        text = f"This would be lost:\n{listed}" if lost else "All its work is merged."
        text += "\nFiles that git ignores are removed too."

        def clean() -> None:
            finder.close()
            ui.ask_for(Clean(tree.agent, force=bool(lost)))

        await Confirm(ui, f"Remove {tree.agent}'s worktree?", text, "remove", clean).open()

    finder = Finder(
        ui, "Branches", find=find, show=_rows, choose=choose, verb="changes", remove=remove,
        empty="No agent has a worktree. Give one `worktree: true`.",
        follows=(BranchChanged, TurnChanged),
    )  # fmt: skip
    await finder.open()
