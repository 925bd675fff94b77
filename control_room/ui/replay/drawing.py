"""Draws the timeline: the panes' borders, the list of events, and the bar to scrub on."""

from __future__ import annotations

import time

from control_room.ui.geometry import Rect
from control_room.ui.lines import (
    Box,
    Line,
    Span,
    frame,
    hint,
    joined,
    one_line,
    paragraphs,
    raised,
    spread,
)
from control_room.ui.replay.timeline import Timeline
from control_room.ui.scrolling import Menu, near


def borders(tiles: dict[str, Rect], area: Rect, current: str) -> list[Line]:
    rows: list[Line] = [[] for _ in range(area.height)]
    if not tiles:
        text = "No screens were recorded. Set `record: true` in agents.yaml to keep them."
        return [[], *paragraphs(text, area.width - 2, "muted", "  ")]
    for rect, name in sorted((rect, name) for name, rect in tiles.items()):
        box = Box(
            [Span(one_line(name), "bold")], [], style="accent" if name == current else "border"
        )
        for y, row in enumerate(frame(box, rect.width, rect.height, heavy=False), rect.y - area.y):
            if y < area.height:
                rows[y] += row
    return rows


def events(timeline: Timeline, menu: Menu, width: int, height: int) -> list[Line]:
    def draw(item: str) -> list[Line]:
        event = timeline.events[int(item)]
        text = paragraphs(event.text[:600], width - 5, "muted", "  ") if event.text else []
        shown = 8 if int(item) == timeline.index else 1
        return [[Span(f"{_clock(event.moment)} ", "muted"), *event.heading], *text[:shown]]

    items = near(timeline.index, len(timeline.events))
    menu.chosen = str(timeline.index)
    rows = menu.show(items, draw, (width - 4, height - 2), marked=timeline.index >= 0)
    place = [Span(f"{timeline.index + 1} of {len(timeline.events)}", "muted")]
    return frame(Box([Span("Events", "bold")], rows, place), width, height, heavy=False)


def heading(timeline: Timeline, speed: float, playing: bool, width: int) -> list[Line]:
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(timeline.moment))
    left = [Span(f" {one_line(timeline.name)} ", "badge bold"), Span(f"  Replay  {when}", "bold")]
    state = Span(f"{'▶ playing' if playing else '‖ paused'} at {speed:g}x ", "", "play")
    return [raised(spread(left, [state], width))]


def controls(timeline: Timeline, width: int) -> list[Line]:
    length = max(timeline.end - timeline.start, 0.001)
    at = round((timeline.moment - timeline.start) / length * (width - 1))
    bar = [
        Span("━" * at, "accent"),
        Span("●", "accent bold"),
        Span("─" * (width - 1 - at), "border"),
    ]
    keys = (
        ("Space", "play", "play"), ("←→", "5 s", "forward"), ("↑↓", "event", "next"),
        ("+-", "speed", "faster"), ("Tab", "pane", "pane"), ("z", "zoom", "zoom"),
    )  # fmt: skip
    hints = joined(hint(*key) for key in keys)
    return [bar, spread([Span(" "), *hints], [*hint("q", "close", "close"), Span(" ")], width)]


def _clock(moment: float) -> str:
    return time.strftime("%H:%M:%S", time.localtime(moment))
