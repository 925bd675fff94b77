"""Shows an agent's changed files and their diff, and takes comments and the merge."""

from __future__ import annotations

import uuid
from collections.abc import Sequence

from control_room.actions.subjects.review import LocateFile, MarkSeen, ReadReview, SendComments
from control_room.actions.subjects.worktrees import Diff
from control_room.base.errors import RoomError
from control_room.base.text import count
from control_room.git.patches import DiffLine, numbered
from control_room.model import FileChange
from control_room.model.events import BranchChanged, Event, Notice, TurnChanged
from control_room.model.links import split_room
from control_room.model.review import ReviewComment, ReviewNotes, version_of
from control_room.room.worktrees import comments
from control_room.ui.context import Loader, ScreenContext
from control_room.ui.dialogs.check import run_check
from control_room.ui.dialogs.comments import LINE_STYLES, CommentForm, comment_rows
from control_room.ui.dialogs.dialog import Dialog
from control_room.ui.dialogs.merge import open_merge
from control_room.ui.dialogs.undo import TurnChanges
from control_room.ui.highlight import revealed
from control_room.ui.lines import Box, Line, Span, joined, length, paragraphs, rule, spread, wrap
from control_room.ui.scrolling import Menu, near, step
from control_room.ui.states import check_label

_FILES_SHOWN = 6


def _foot(keys: list[Line], close: Line, width: int) -> Line:
    """Return the hints. A narrow dialog leaves out that for closing, and then the first."""
    forms = [joined(some) for some in ([*keys, close], keys, keys[1:])]
    return next((form for form in forms if length(form) <= width), forms[-1])


class Changes(Dialog):
    """Lists the changed files above the diff of the chosen one."""

    WIDTH = 160
    CLOSES_UNASKED = True

    def __init__(self, ui: ScreenContext, agent: str) -> None:
        super().__init__(ui)
        self._agent = agent
        self._room = split_room(agent)[1]
        self._empty = ""
        """What is shown while there is no file."""
        self._files: dict[str, FileChange] = {}
        self._lines: list[DiffLine] = []
        self._notes = ReviewNotes()
        self._seen: set[str] = set()
        self._comments: dict[int, list[ReviewComment]] = {}
        """Those of the chosen file, by the index of the line that they stand under."""
        self._file_menu = Menu(verb="file")
        self._line_menu = Menu()
        self._line_index = 0
        self._page_height = 1
        self._loader = Loader(ui, self._load)

    async def open(self) -> None:
        if self._room:  # A slow link must not hold up the keys.
            self._empty = f"Fetching from {self._room}…"
            self._loader.request()
        else:
            await self._load()
        await super().open()

    async def _load(self) -> None:
        try:
            self._files = {f.path: f for f in await self.ui.do(Diff(self._agent))}
        except RoomError as error:
            self._empty = str(error)
            raise
        self._empty = "Nothing has changed."
        self._show_file(self._line_index)
        await self._load_notes()

    async def _load_notes(self) -> None:
        self._notes = await self.ui.do(ReadReview(self._agent))
        self._seen = {path for path, file in self._files.items() if self._notes.has_seen(file)}
        self._place_comments()
        self.ui.changed()

    def take(self, events: Sequence[Event]) -> None:
        if BranchChanged(self._agent) in events or any(
            isinstance(e, TurnChanged) and e.turn.agent == self._agent for e in events
        ):
            self._loader.request()

    @property
    def _file(self) -> FileChange | None:
        return self._files.get(self._file_menu.selected(list(self._files)) or "")

    def _show_file(self, at: int = 0) -> None:
        self._lines = numbered(self._file.patch) if self._file else []
        changed = (n for n, line in enumerate(self._lines) if line.text[:1] in "+-")
        self._line_index = min(at, len(self._lines) - 1) if at else next(changed, 0)
        self._place_comments()

    def _place_comments(self) -> None:
        """Put each comment under its line. Those whose file has gone lead every file's diff."""
        path = self._file.path if self._file else ""
        self._comments = comments.by_line(self._notes.comments, path, self._lines)
        self._comments.setdefault(0, []).extend(
            comments.without_file(self._notes.comments, self._files)
        )

    def box(self, width: int, height: int) -> Box:
        ui, shared = self.ui, self.ui.room.shared_files()
        tree = next((t for t in ui.room.worktrees() if t.agent == self._agent), None)

        def file_row(path: str) -> list[Line]:
            file = self._files[path]
            name = f"{file.renamed_from} → {path}" if file.renamed_from else path
            others = [agent for agent in shared.get(path, ()) if agent != self._agent]
            also = Span(f"  ▲ also {', '.join(others)}" if others else "", "warning")
            sizes = [Span(f" +{file.added}", "success"), Span(f" -{file.removed} ", "error")]
            mark = Span("✓ " if path in self._seen else "  ", "success")
            remarks = [comment for comment in self._notes.comments if comment.file == path]
            if remarks:
                style = "muted" if all(comment.sent for comment in remarks) else "warning"
                sizes.insert(0, Span(f" {count(len(remarks), 'comment')} ", style))
            return [spread([mark, *revealed(name), also], sizes, width - 1)]

        def diff_row(item: str) -> list[Line]:
            text, number = self._lines[int(item)]
            margin = [Span(f"{number or '':>5} ", "muted")]
            line = revealed(text[:2000], LINE_STYLES.get(text[:1], "" if number else "muted"))
            rows = wrap(line, width - 1, margin, [Span("    ↪ ", "muted")])
            for comment in self._comments.get(int(item), ()):
                rows += comment_rows(comment, self._lines[int(item)], width - 1)
            return rows

        listed = min(len(self._files), _FILES_SHOWN, max(1, height // 4))
        rows = self._file_menu.show(list(self._files), file_row, (width, listed), marked=True)
        self._page_height = max(1, height - listed - 1)
        items = near(self._line_index, len(self._lines))
        self._line_menu.chosen = str(self._line_index)
        if rows:
            rows.append(rule(width))
        rows += self._line_menu.show(items, diff_row, (width, self._page_height), marked=True)
        if not self._files:
            for comment in self._notes.unsent:
                rows += comment_rows(comment, None, width)
            rows = rows[:height]
        where = tree.branch if tree else "uncommitted, in the folder that it shares"
        if self._room:
            where = f"from {self._room}"
        keys = [ui.hint("panel.right", "next file"), ui.hint("changes.comment", "comment")]
        if self._notes.unsent:
            keys.append(ui.hint("changes.send", f"send {len(self._notes.unsent)}"))
        keys.append(ui.hint("changes.seen", "seen"))
        if not self._room:
            keys += [ui.hint("changes.editor", "edit"), ui.hint("changes.turns", "turns")]
            if ui.room.settings.worktrees.check:
                keys.append(ui.hint("changes.check", "check"))
        if tree or self._room:
            keys.append(ui.hint("changes.merge", "merge"))
        seen = f", {len(self._seen)} seen" if self._seen else ""
        return Box(
            [
                Span(f"{self._agent}'s changes"),
                *revealed(f" · {where}", "muted"),
                *check_label(ui.room.check_status(self._agent), " · "),
            ],
            rows or paragraphs(self._empty, width, "muted"),
            [Span(count(len(self._files), "file") + seen, "muted")],
            _foot(keys, ui.hint("dialog.cancel", "close"), width - 2),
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
            comment = self._comment_to_edit(self._file)
            reload = Loader(self.ui, self._load_notes).request
            await CommentForm(self.ui, self._agent, comment, reload).open()
        elif verb == "changes.send":
            send = SendComments(self._agent)
            self.ui.say(Notice(send.report(await self.ui.do(send), str)))
            await self._load_notes()
        elif verb == "changes.seen" and self._file:
            await self._toggle_seen(self._file)
        elif verb == "changes.editor" and self._file:
            await self._open_in_editor(self._file)
        elif verb == "changes.turns":
            await TurnChanges(self.ui, self._agent).open()
        elif verb == "changes.merge":
            await open_merge(self.ui, self._agent)
        elif verb == "changes.check":
            await run_check(self.ui, self._agent)
        else:
            self.wheel(step(verb, self._page_height - 1))
        return await super().act(action)

    def _comment_to_edit(self, file: FileChange) -> ReviewComment:
        """Return the unsent comment at the chosen line or the next line of code, or a new one."""
        line = DiffLine("", 1)
        for index in range(self._line_index, len(self._lines)):
            for comment in self._comments.get(index, ()):
                if not comment.sent:
                    return comment
            if self._lines[index].number:
                line = self._lines[index]
                break
        return ReviewComment(
            id=uuid.uuid4().hex, file=file.path, line=line.number or 1, quoted=line.text, text=""
        )

    async def _toggle_seen(self, file: FileChange) -> None:
        """Take a file's mark off, or mark it and go to the next file that is not seen."""
        was_seen = file.path in self._seen
        await self.ui.do(MarkSeen(self._agent, file.path, None if was_seen else version_of(file)))
        await self._load_notes()
        paths = list(self._files)
        here = self._file_menu.index(paths)
        unseen = [path for path in paths[here:] + paths[:here] if path not in self._seen]
        if unseen and not was_seen:
            self._file_menu.chosen = unseen[0]
            self._show_file()

    async def _open_in_editor(self, file: FileChange) -> None:
        path = await self.ui.do(LocateFile(self._agent, file.path))
        succeeded = await self.ui.app.client.edit_file(path)
        await self._load()
        if not succeeded:
            raise RoomError("The editor failed. Check $EDITOR.")

    def wheel(self, rows: int) -> None:
        self._line_index = max(0, min(self._line_index + rows, len(self._lines) - 1))
