"""Draws the status bar at the top, and the footer with the keys that work now."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from control_room.agents.agent import Agent
from control_room.base.text import excerpt
from control_room.model import EVERYONE, AgentSummary, Client
from control_room.model.links import split_room
from control_room.ui.canvas import Canvas
from control_room.ui.context import ScreenContext
from control_room.ui.geometry import NARROW
from control_room.ui.lines import Line, Span, cut, joined, length, one_line, raised, restyle, spread
from control_room.ui.states import NEEDS_YOU, STATE_LABELS, StateLabel, activity_label, label_of

_OUTSIDE = StateLabel("◈", "outside", "special")
_WAITING = StateLabel("◷", "waiting", "info")
_MOST_NAMED = 24
"""More agents of linked rooms than this fit on no screen by name."""


def _client(client: Client, with_words: bool) -> Line:
    line = [Span(f"{_OUTSIDE.symbol} ", _OUTSIDE.style), Span(one_line(client.name))]
    if with_words:
        line.append(Span(f" {_OUTSIDE.word}", _OUTSIDE.style))
    return restyle(line, action=f"message:{client.name}")


def _linked_agent(agent: AgentSummary, with_words: bool) -> Line:
    label = activity_label(agent)
    line = [Span(f"{label.symbol} ", label.style), Span(agent.name)]
    if with_words:
        line.append(Span(f" {label.word}", label.style))
    return restyle(line, action=f"agent:{agent.name}")


def _linked_rooms(agents: list[AgentSummary]) -> list[Line]:
    """Return each linked room's name, with how many of its agents are in each state."""
    rooms: defaultdict[str | None, Counter[StateLabel]] = defaultdict(Counter)
    for agent in agents:
        rooms[split_room(agent.name)[1]][STATE_LABELS.get(agent.activity, _WAITING)] += 1
    return [
        restyle(
            [Span(f"@{room}"), *(Span(f" {k.symbol}{n}", k.style) for k, n in labels.items())],
            action=f"visit:{room}",
        )
        for room, labels in rooms.items()
    ]


class StatusBar(Canvas):
    def draw(self, width: int, height: int) -> list[Line]:
        name = cut([Span(f" {one_line(self.ui.room.name)}", "badge bold")], max(8, width // 6))
        name = restyle([*name, Span(" ", "badge")], action="palette")
        if host := self.ui.app.client.host:  # A project often has one name on both machines.
            name += cut([Span(f" on {one_line(host)}", "warning bold")], max(8, width // 6))
        counts = [Span(" "), *self._counts(), Span(" ")]
        room = width - length(name) - length(counts) - 2
        for team in self._team(self.ui.room.agents()):
            if length(team) <= room:
                break
        return [raised(spread([*name, Span("  "), *team], counts, width))]

    def _team(self, agents: list[Agent]) -> Iterator[Line]:
        """Yield the team's line in ever shorter forms."""
        clients = [client for client in self.ui.room.clients() if client.connected]
        linked = self.ui.room.linked_team()
        for with_words in (True, False):
            parts = [self._agent(agent, with_words) for agent in agents]
            parts += [_client(client, with_words) for client in clients]
            if len(linked) <= _MOST_NAMED:
                named = [_linked_agent(agent, with_words) for agent in linked]
                yield joined(parts + named, "   " if with_words else "  ")
        if linked:
            yield joined(parts + _linked_rooms(linked))
        labels = Counter(label_of(agent, self.ui.room) for agent in agents)
        labels += Counter(STATE_LABELS.get(agent.activity, _WAITING) for agent in linked)
        labels += Counter({_OUTSIDE: len(clients)})
        order = sorted(labels, key=lambda label: (label != NEEDS_YOU, label.word))
        for with_words in (True, False):
            yield joined(
                [
                    Span(
                        f"{label.symbol} {labels[label]}"
                        + (f" {label.word}" if with_words else ""),
                        label.style,
                        "needs_you" if label == NEEDS_YOU else "palette",
                    )
                ]
                for label in order
            )

    def _agent(self, agent: Agent, with_words: bool) -> Line:
        label = label_of(agent, self.ui.room)
        current = "bold underline" if agent.name == self.ui.view.current else ""
        line = [Span(f"{label.symbol} ", label.style), Span(agent.name, current)]
        if with_words:
            line.append(Span(f" {label.word}", label.style))
        return restyle(line, action=f"agent:{agent.name}")

    def _counts(self) -> Line:
        room = self.ui.room
        holds = Counter(message.hold for message in room.waiting())
        items, waiting = len(room.inbox()), holds.total()
        loop = f" loop held: {self.ui.keys.describe('loops')} "
        needs_you = f" {items} {'needs' if items == 1 else 'need'} you "
        warnings = len(room.warnings())
        paused = room.paused()
        elsewhere = sum(room.pending for room in room.neighbours())
        spent = room.accounts()[0].today
        cost = f"{spent.brief()} today"
        down = [peer.name for peer in room.rooms() if peer.linked and peer.state == "down"]
        shown = (
            (down, Span(f"✗ {excerpt(', '.join(down), 24)} down", "error bold", "approvals")),
            (elsewhere, Span(f"{elsewhere} in other rooms", "warning", "next_room")),
            (spent.tokens and self.ui.app.size.width >= NARROW, Span(cost, "muted", "spending")),
            (EVERYONE in paused, Span(" ‖ paused ", "attention bold", "pause")),
            (
                paused and EVERYONE not in paused,
                Span(f"‖ {excerpt(', '.join(paused), 24)} paused", "warning"),
            ),
            (holds["loop"], Span(loop, "alarm bold", "loops")),
            (warnings, Span(f"⚠ {warnings}", "error bold", "notices")),
            (waiting, Span(f"{waiting} queued", "muted", "filter:waiting")),
            (items, Span(needs_you, "attention bold", "approvals")),
            (not items, Span("inbox empty", "muted", "approvals")),
        )
        parts = [span for wanted, span in shown if wanted]
        return joined(([part] for part in parts), " · ", "muted")


class Footer(Canvas):
    def __init__(
        self, ui: ScreenContext, keys: Callable[[], tuple[Line, list[Line], list[Line]]]
    ) -> None:
        """Draw what `keys` returns: a heading, hints by importance, and hints always shown."""
        super().__init__(ui)
        self._keys = keys

    def draw(self, width: int, height: int) -> list[Line]:
        heading, hints, last = self._keys()
        right = [Span("  "), *joined(last), Span(" ")]
        left = [Span(" "), *heading]
        for hint in hints:
            if length(left) + 2 + length(hint) + length(right) > width:
                break
            left += [Span("  "), *hint]
        return [spread(left, right, width)]
