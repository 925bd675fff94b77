"""Shows an agent's turns with the changes of each, and previews an undo or a redo."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial

from msgspec.structs import replace

from control_room.actions.subjects.checkpoints import DiffTurn, ListCheckpoints, Redo, Undo
from control_room.base.text import count
from control_room.git.patches import numbered
from control_room.model import FileChange
from control_room.model.checkpoints import NOT_COVERED, Checkpoint, Reversal
from control_room.model.events import CheckpointsChanged, Event, Notice
from control_room.ui.context import Loader, ScreenContext
from control_room.ui.dialogs.comments import LINE_STYLES
from control_room.ui.dialogs.dialog import Dialog, YesOrNo
from control_room.ui.highlight import revealed
from control_room.ui.lines import (
    Box,
    Line,
    Span,
    clock,
    flow,
    paragraphs,
    rule,
    spread,
    wrap,
)
from control_room.ui.scrolling import Menu, Page, step

_MOST_LINES = 1500
_MOST_FILES = 200


def _file_row(file: FileChange, width: int) -> Line:
    name = f"{file.renamed_from} → {file.path}" if file.renamed_from else file.path
    sizes = [Span(f" +{file.added}", "success"), Span(f" -{file.removed}", "error")]
    return spread(revealed(name, "bold"), sizes, width)


def _diff_rows(files: Sequence[FileChange], width: int) -> list[Line]:
    """Return each file's name above its diff, up to a length that is quick to lay out."""
    rows: list[Line] = []
    for file in files:
        rows.append(_file_row(file, width))
        for text, number in numbered(file.patch):
            if len(rows) > _MOST_LINES:
                return [*rows, [Span("The rest is too long to show here.", "warning")]]
            line = revealed(text[:500], LINE_STYLES.get(text[:1], "" if number else "muted"))
            margin = [Span(f"{number or '':>5} ", "muted")]
            rows += wrap(line, width, margin, [Span("    ↪ ", "muted")])
    return rows


def _preview_rows(reversal: Reversal, width: int) -> list[Line]:
    rows: list[Line] = []
    for objection in reversal.objections:
        rows += paragraphs(f"▲ {objection}", width, "warning")
    for line in reversal.effects()[:_MOST_FILES]:
        rows += paragraphs(line, width)
    rows += [*paragraphs(NOT_COVERED, width, "muted"), rule(width)]
    if len(reversal.files) > 1:
        rows += [_file_row(file, width) for file in reversal.files[:_MOST_FILES]]
        rows.append(rule(width))
    return rows + (_diff_rows(reversal.files, width) or [[Span("No file changes.", "muted")]])


class Preview(YesOrNo):
    """Shows what an undo or a redo would do. Only `y` carries it out."""

    WIDTH = 110

    def __init__(self, ui: ScreenContext, action: Undo | Redo, reversal: Reversal) -> None:
        verb = "undo" if isinstance(action, Undo) else "redo"
        label = f"{verb} anyway" if reversal.objections else verb
        super().__init__(ui, label, lambda: ui.attempt(self._carry_out()))
        self._action, self._reversal = action, reversal
        self._title = f"{verb.capitalize()} {action.agent}'s {reversal.name_turns()}?"
        self._rows_at = lru_cache(maxsize=1)(partial(_preview_rows, reversal))

    def box(self, width: int, height: int) -> Box:
        rows, hidden = self.above_buttons(self._rows_at(width), height)
        files = [Span(count(len(self._reversal.files), "file"), "muted")]
        return Box([Span(self._title)], rows, files, hidden)

    async def _carry_out(self) -> None:
        shown = self._reversal
        action = replace(self._action, force=bool(shown.objections), expected=shown.digest())
        done = await self.ui.operator.do(action)
        verb = "Undid" if isinstance(action, Undo) else "Brought back"
        self.ui.say(Notice(f"{verb} {action.agent}'s {done.name_turns()}."))


def offer(ui: ScreenContext, action: Undo | Redo) -> None:
    """Work out an undo or a redo in the background, and then show its preview."""

    async def show() -> None:
        reversal = await ui.do(replace(action, preview=True))
        if not any(isinstance(dialog, Preview) for dialog in ui.dialogs):
            await Preview(ui, action, reversal).open()
            ui.changed()

    Loader(ui, show).request()


class TurnChanges(Dialog):
    """Lists the turns that changed files, above the diff of one file of the chosen turn."""

    WIDTH = 160
    CLOSES_UNASKED = True

    def __init__(self, ui: ScreenContext, agent: str, turn: int | None = None) -> None:
        super().__init__(ui)
        self._agent = agent
        self._turns: dict[str, Checkpoint] = {}
        self._menu = Menu()
        self._menu.chosen = str(turn) if turn else None
        self._files: list[FileChange] = []
        self._shown: Checkpoint | None = None
        """The turn that `_files` belong to."""
        self._file_index = 0
        self._page = Page()
        self._loader = Loader(ui, self._load)

    async def open(self) -> None:
        await self._load()
        await super().open()

    async def _load(self) -> None:
        found = await self.ui.do(ListCheckpoints(self._agent))
        self._turns = {str(each.turn): each for each in found[::-1] if each.files or each.open}
        turn = self._turns.get(self._menu.selected(list(self._turns)) or "")
        files = await self.ui.do(DiffTurn(self._agent, turn.turn)) if turn else []
        self._shown, self._files, self._file_index, self._page.top = turn, files, 0, 0
        self.ui.changed()

    def take(self, events: Sequence[Event]) -> None:
        if CheckpointsChanged(self._agent) in events:
            self._loader.request()

    def _turn_row(self, turn: Checkpoint, width: int) -> list[Line]:
        left = [Span(f"Turn {turn.turn} ", "bold"), Span(f"{clock(turn.created)}  ", "muted")]
        note = " under way" if turn.open else " undone" if turn.undone else ""
        names = revealed(", ".join(turn.files[:20]))
        return [spread([*left, *names], [Span(f"{note} ", "warning")], width - 1)]

    def box(self, width: int, height: int) -> Box:
        ui, title = self.ui, [Span(f"{self._agent}'s changes, turn by turn")]
        close = ui.hint("dialog.cancel", "close")
        if not self._turns:
            return Box(title, [[Span("No turn has changed a file yet.", "muted")]], foot=close)
        size = width, min(len(self._turns), max(2, height // 4))
        rows = self._menu.show(
            list(self._turns), lambda id: self._turn_row(self._turns[id], width), size, marked=True
        )
        keys = [
            ui.hint("panel.right", "next file"),
            ui.hint("turn.undo", "undo from here"),
            ui.hint("turn.restore", "restore this file"),
            ui.hint("turn.redo", "redo"),
        ]
        hints = [[], *flow(keys, width)]
        diff = _diff_rows(self._files[self._file_index : self._file_index + 1], width)
        text, hidden = self._page.show(diff, height - len(rows) - len(hints) - 1)
        place = f"file {self._file_index + 1} of {len(self._files)}" if self._files else ""
        rows = [*rows, rule(width), *text, *hints]
        return Box(title, rows, [Span(place, "muted")], [*hidden, Span(" "), *close])

    async def press(self, key: str, character: str | None) -> str | None:
        id = self.ui.keys.action("turn", key)
        return await (self.act(id) if id and id != "panel.back" else super().press(key, character))

    async def act(self, action: str) -> str | None:
        verb, _, item = action.partition(":")
        turn = self._shown
        if verb in ("panel.up", "panel.down", "open"):
            self._menu.move(list(self._turns), step(verb, 0))
            self._menu.chosen = item or self._menu.chosen
            self._loader.request()
        elif verb in ("panel.left", "panel.right") and self._files:
            by = -1 if verb == "panel.left" else 1
            self._file_index, self._page.top = (self._file_index + by) % len(self._files), 0
        elif verb == "turn.undo" and turn:
            offer(self.ui, Undo(self._agent, to=turn.turn))
        elif verb == "turn.restore" and turn and self._files:
            file = self._files[self._file_index]
            offer(self.ui, Undo(self._agent, to=turn.turn, path=file.renamed_from or file.path))
        elif verb == "turn.redo":
            offer(self.ui, Redo(self._agent))
        else:
            self.wheel(step(verb, self._page.height))
        return await super().act(action)

    def wheel(self, rows: int) -> None:
        self._page.top += rows
