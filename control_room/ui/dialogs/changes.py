"""Shows an agent's changed files and their diff, and takes comments and the merge."""

from __future__ import annotations

from collections.abc import Sequence

from control_room.actions.subjects import worktrees
from control_room.actions.subjects.messages import Send
from control_room.actions.subjects.worktrees import Clean, Diff, ListLosses, Merge
from control_room.base.text import count
from control_room.git.merging import NotMerged
from control_room.git.patches import DiffLine, numbered
from control_room.model import FileChange, Worktree
from control_room.model.events import Event, Notice, TurnChanged
from control_room.ui.context import Loader, ScreenContext
from control_room.ui.dialogs.dialog import Confirm, Dialog
from control_room.ui.dialogs.finder import Finder
from control_room.ui.dialogs.form import Field, Form
from control_room.ui.editor import Editor
from control_room.ui.highlight import revealed
from control_room.ui.lines import Box, Line, Span, joined, rule, spread, wrap
from control_room.ui.scrolling import Menu, near, step

_STYLES = {"+": "added", "-": "removed", "@": "info"}
_FILES_SHOWN = 6


class Changes(Dialog):
    """Lists the changed files above the diff of the chosen one."""

    WIDTH = 160
    CLOSES_ON_OUTSIDE_CLICK = True

    def __init__(self, ui: ScreenContext, agent: str) -> None:
        super().__init__(ui)
        self._agent = agent
        self._files: dict[str, FileChange] = {}
        self._lines: list[DiffLine] = []
        self._file_menu = Menu(verb="file")
        self._line_menu = Menu()
        self._line_index = 0
        self._page_height = 1
        self._loader = Loader(ui, self._load)

    async def open(self) -> None:
        await self._load()
        await super().open()

    async def _load(self) -> None:
        self._files = {f.path: f for f in await self.ui.do(Diff(self._agent))}
        self._show_file(self._line_index)
        self.ui.changed()

    def take(self, events: Sequence[Event]) -> None:
        if any(isinstance(e, TurnChanged) and e.turn.agent == self._agent for e in events):
            self._loader.request()

    @property
    def _file(self) -> FileChange | None:
        return self._files.get(self._file_menu.selected(list(self._files)) or "")

    def _show_file(self, at: int = 0) -> None:
        self._lines = numbered(self._file.patch) if self._file else []
        changed = (n for n, line in enumerate(self._lines) if line.text[:1] in "+-")
        self._line_index = min(at, len(self._lines) - 1) if at else next(changed, 0)

    def box(self, width: int, height: int) -> Box:
        ui, shared = self.ui, self.ui.room.shared_files()
        tree = next((t for t in ui.room.worktrees() if t.agent == self._agent), None)

        def file_row(path: str) -> list[Line]:
            file = self._files[path]
            name = f"{file.renamed_from} → {path}" if file.renamed_from else path
            others = [agent for agent in shared.get(path, ()) if agent != self._agent]
            also = Span(f"  ▲ also {', '.join(others)}" if others else "", "warning")
            sizes = [Span(f" +{file.added}", "success"), Span(f" -{file.removed} ", "error")]
            return [spread([*revealed(name), also], sizes, width - 1)]

        def diff_row(item: str) -> list[Line]:
            text, number = self._lines[int(item)]
            margin = [Span(f"{number or '':>5} ", "muted")]
            line = revealed(text[:2000], _STYLES.get(text[:1], "" if number else "muted"))
            return wrap(line, width - 1, margin, [Span("    ↪ ", "muted")])

        listed = min(len(self._files), _FILES_SHOWN, max(1, height // 4))
        rows = self._file_menu.show(list(self._files), file_row, (width, listed), marked=True)
        self._page_height = max(1, height - listed - 1)
        items = near(self._line_index, len(self._lines))
        self._line_menu.chosen = str(self._line_index)
        if rows:
            rows.append(rule(width))
        rows += self._line_menu.show(items, diff_row, (width, self._page_height), marked=True)
        where = tree.branch if tree else "uncommitted, in the folder that it shares"
        keys = [ui.hint("panel.right", "next file"), ui.hint("changes.comment", "comment")]
        if tree:
            keys.append(ui.hint("changes.merge", "merge"))
        return Box(
            [Span(f"{self._agent}'s changes"), *revealed(f" · {where}", "muted")],
            rows or [[Span("Nothing has changed.", "muted")]],
            [Span(count(len(self._files), "file"), "muted")],
            joined([*keys, ui.hint("dialog.cancel", "close")]),
        )

    async def press(self, key: str, character: str | None) -> str | None:
        id = self.ui.keys.action("changes", key)
        return await (self.act(id) if id and id != "panel.back" else super().press(key, character))

    async def act(self, action: str) -> str | None:
        verb, _, item = action.partition(":")
        if verb in ("panel.left", "panel.right", "panel.next", "file"):
            self._file_menu.move(list(self._files), -1 if verb == "panel.left" else 1)
            self._file_menu.chosen = item or self._file_menu.chosen
            self._show_file()
        elif verb == "open":
            self._line_index = int(item)
        elif verb in ("changes.comment", "panel.open") and self._file:
            line = next(
                (line for line in self._lines[self._line_index :] if line.number), DiffLine("", 1)
            )
            await _Comment(self.ui, self._agent, self._file.path, line).open()
        elif verb == "changes.merge":
            text = f"{self._agent}'s commits go into what the project has checked out."
            await Confirm(self.ui, "Merge?", text, "merge", self._start_merge).open()
        else:
            self.wheel(step(verb, self._page_height - 1))
        return await super().act(action)

    def wheel(self, rows: int) -> None:
        self._line_index = max(0, min(self._line_index + rows, len(self._lines) - 1))

    def _start_merge(self) -> None:
        Loader(self.ui, self._merge).request()

    async def _merge(self) -> None:
        ui, agent = self.ui, self._agent
        try:
            ui.say(Notice(await ui.do(Merge(agent))))
            await self._load()
        except NotMerged as error:
            refusal = error

            def hand_over() -> None:
                ui.ask_for(Send(agent, refusal.job, "review"))

            await Confirm(ui, f"Give {agent} the job?", str(error), "ask it", hand_over).open()
            ui.changed()


class _Comment(Form):
    def __init__(self, ui: ScreenContext, agent: str, file: str, line: DiffLine) -> None:
        field = Field("", Editor(multiline=True), rows=3)
        super().__init__(ui, f"Comment to {agent}", "send", [field])
        self._agent, self._file, self._line = agent, file, line

    def introduction(self, width: int) -> list[Line]:
        text = self._line.text
        return [
            revealed(f"{self._file}:{self._line.number}", "bold"),
            revealed(text[:width], _STYLES.get(text[:1], "")),
        ]

    async def submit(self) -> None:
        if text := self.fields[0].value:
            line = self._line
            await self.ui.do(
                worktrees.Comment(self._agent, self._file, line.number or 1, text, line.text)
            )


async def browse_worktrees(ui: ScreenContext) -> None:
    """List the worktrees. Enter shows one's changes, and Delete offers to remove it."""
    room = ui.room

    async def find(query: str) -> dict[str, Worktree]:
        return {t.agent: t for t in room.worktrees() if query.casefold() in t.agent.casefold()}

    def is_released(tree: Worktree) -> bool:
        return all(agent.name != tree.agent for agent in room.agents())

    def show(tree: Worktree, width: int) -> list[Line]:
        name = [
            Span(tree.agent, "bold"),
            Span(" (released)" if is_released(tree) else "", "warning"),
        ]
        return [name + revealed(f"  {tree.branch}", "info"), revealed(f"  {tree.path}", "muted")]

    async def choose(tree: Worktree) -> None:
        await Changes(ui, tree.agent).open()

    async def remove(tree: Worktree) -> None:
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
        ui, "Worktrees", find=find, show=show, choose=choose, verb="changes", remove=remove,
        empty="No agent has a worktree. Give one `worktree: true`.",
    )  # fmt: skip
    await finder.open()
