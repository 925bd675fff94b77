"""Chooses the panes on this page, places them, and draws their borders."""

from __future__ import annotations

from control_room.agents.agent import Agent
from control_room.terminal.pane import Pane
from control_room.ui import geometry
from control_room.ui.canvas import Canvas
from control_room.ui.context import ScreenContext
from control_room.ui.geometry import Divider, Rect, Tiling
from control_room.ui.lines import Box, Line, Span, frame, hint, length, one_line
from control_room.ui.states import check_label, label_of

_STEP = (6, 2)
"""How many columns or rows a key moves a divider."""


class Tiles(Canvas):
    """Draws every border. The painter fills in the panes, so a change of state repaints one row."""

    def __init__(self, ui: ScreenContext) -> None:
        super().__init__(ui)
        self.active = True
        self.agents: dict[str, Agent] = {}
        self.tiling = Tiling([], [])
        self._pages: list[list[str]] = [[]]
        self._page = 0

    @property
    def current(self) -> Agent | None:
        return self.agents.get(self.ui.view.current)

    @property
    def _shown(self) -> list[str]:
        return self._pages[self._page]

    def name_at(self, x: int, y: int) -> str | None:
        for name, rect in zip(self._shown, self.tiling.panes, strict=True):
            if rect.holds(x, y):
                return name
        return None

    def lay_out(self, area: Rect, *, hidden: bool) -> dict[Pane, Rect]:
        """Return where the inside of each visible pane goes."""
        view = self.ui.view
        self._follow_team()
        layout = view.shown_layout
        self._pages = geometry.pages(layout, list(self.agents), area, view.main)
        self._page = min(self._page, len(self._pages) - 1)
        if view.current not in self._shown:
            self._page = next((n for n, p in enumerate(self._pages) if view.current in p), 0)
        self.tiling = geometry.tile(layout, len(self._shown), area, view.cuts)
        if hidden or area.height < 3 or area.width < 4:
            return {}
        placed = zip(self._shown, self.tiling.panes, strict=True)
        return {self.agents[name].pane: _inside(rect) for name, rect in placed}

    def _follow_team(self) -> None:
        view, before = self.ui.view, list(self.agents)
        agents = {agent.name: agent for agent in self.ui.room.agents()}
        self.agents = agents
        if view.current not in agents:
            index = before.index(view.current) if view.current in before else 0
            view.current = list(agents)[min(index, len(agents) - 1)] if agents else ""

    # Finding a pane

    def after(self, by: int) -> list[str]:
        """Return the whole team, going round in one direction and ending with the current agent."""
        names = list(self.agents)[::by]
        at = names.index(self.ui.view.current) + 1 if names else 0
        return names[at:] + names[:at]

    def from_page(self, by: int) -> str:
        """Return the first pane of another page that is not on this one."""
        page = self._pages[(self._page + by) % len(self._pages)]
        return next((name for name in page if name not in self._shown), self.ui.view.current)

    def towards(self, direction: str) -> str:
        """Return the pane on that side. Beyond the edge lies the next page."""
        if self.current is None:
            return ""
        index = self._shown.index(self.current.name)
        found = geometry.neighbour(self.tiling.panes, index, direction)
        if found is None:
            return self.from_page(sum(geometry.DIRECTIONS[direction]))
        return self._shown[found]

    # Moving a divider

    def drag(self, divider: Divider, to: int) -> None:
        self.ui.view.cuts[divider.split] = divider.moved(to)

    def nudge(self, direction: str) -> None:
        dx, dy = geometry.DIRECTIONS[direction]
        if self.current:
            index = self._shown.index(self.current.name)
            if divider := geometry.divider_of(self.tiling, index, abs(dy)):
                self.drag(divider, divider.at + (dx + dy) * _STEP[abs(dy)])

    # Drawing

    def draw(self, width: int, height: int) -> list[Line]:
        rows: list[Line] = [[] for _ in range(height)]
        if not self.agents:
            add = hint(self.ui.keys.describe("add"), "adds one.", "add")
            line = [Span("This room has no agents. "), *add]
            rows[height // 2] = [Span(" " * ((width - length(line)) // 2)), *line]
        top = self.rect.y if self.rect else 0
        for rect, name in sorted(zip(self.tiling.panes, self._shown, strict=True)):
            focused = self.active and name == self.ui.view.current
            box = self._box(self.agents[name], rect, focused)
            border = frame(box, rect.width, rect.height, heavy=focused)
            for y, row in enumerate(border[: rect.height], rect.y - top):
                rows[y] += row
        return rows

    def _box(self, agent: Agent, rect: Rect, focused: bool) -> Box:
        label, name = label_of(agent, self.ui.room), agent.name
        cli = Span(f" · {one_line(agent.cli, 24)}" if agent.cli else "", "muted")
        title = [
            Span(f"{list(self.agents).index(name) + 1} ", "accent" if focused else "muted"),
            Span(name, "accent bold" if focused else "bold"),
            cli,
            Span(" · headless" if agent.settings.headless else "", "muted"),
            Span(" · not confined" if agent.confinement.problem else "", "warning"),
        ]
        state = [Span(f"{label.symbol} {label.word}", label.style)]
        detail = Span(f" · {one_line(agent.detail)}", "muted")
        if (
            agent.detail not in ("", label.word)
            and length([*title, *state, detail]) + 9 <= rect.width
        ):
            state.append(detail)
        if name in self.ui.room.paused():
            title.append(Span(" ‖ paused", "warning"))
        if task := self.ui.room.tasks.current(name):
            title += [Span(" ─ ", "border"), Span(one_line(task.label), "info", "tasks")]
        if check := check_label(self.ui.room.check_status(name)):
            title += check
            if length([*title, *state]) + 9 > rect.width:
                title.remove(cli)  # It matters least, and the end would be cut off.
        style = "warning" if agent.needs_you else "border"
        if focused:
            style = "accent"
        foot = self._controls(agent, rect.width) if name == self.ui.view.current else []
        view = self.ui.app.painter.views.get(agent.pane)
        if view and not agent.pane.emulator.closed and view.viewport.scrolled:
            foot = [Span(" ↑ scrolled back ", "attention", "scroll_end")]
        return Box(title, [], state, foot, style)

    def _controls(self, agent: Agent, width: int) -> Line:
        zoom, pages = self.ui.view.zoom, len(self._pages)
        line: Line = []
        if pages > 1:
            line += [
                Span("‹ ", "key", "previous_page"),
                Span(f"page {self._page + 1}/{pages}", "", "next_page"),
                Span(" ›", "key", "next_page"),
                Span("  "),
            ]
        if agent.settings.headless and agent.state in ("working", "blocked"):
            line += [Span("cancel", "key", "cancel_turn"), Span(" · ", "border")]
        line += [
            Span("zoomed", "warning bold", "zoom") if zoom else Span("zoom", "muted", "zoom"),
            Span(" · ", "border"),
            Span("restart", "key" if agent.state == "exited" else "muted", "restart"),
            Span(" · ", "border"),
            Span("close", "muted", "close"),
        ]
        return line if length(line) + 6 <= width else []


def _inside(rect: Rect) -> Rect:
    return Rect(rect.x + 1, rect.y + 1, max(1, rect.width - 2), max(1, rect.height - 2))
