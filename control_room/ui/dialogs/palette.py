"""Finds any action by a part of its name."""

from __future__ import annotations

from typing import NamedTuple, get_args

from control_room.actions.headings import Heading
from control_room.config.keys import BINDINGS
from control_room.config.settings import Layout, Theme
from control_room.model import Request
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.picker import Picker
from control_room.ui.inbox_item import REQUEST_KEYS
from control_room.ui.lines import Box, Line, Span, one_line, spread
from control_room.ui.rooms import other_rooms
from control_room.ui.states import activity_label, label_of

_ROWS = 20


class Entry(NamedTuple):
    """Holds an action's title, and the key or state shown beside it."""

    title: str
    note: str = ""


def entries(ui: ScreenContext, filters: list[str], request: Request | None) -> dict[str, Entry]:
    """Return an entry for each action that is possible at this moment."""
    found = {
        binding.id: Entry(
            binding.description,
            ui.keys.describe(binding.id) if ui.keys.keys(binding.id) else "",
        )
        for binding in sorted(BINDINGS.values(), key=lambda each: each.heading == Heading.START)
        if binding.context == "prefix"
        and binding.id != "palette"
        and not binding.id.removeprefix("pane_").isdigit()
    }
    if request:  # So that a search for the request leads to its card, and not to an answer.
        title, note = found["approvals"]
        found["approvals"] = Entry(f"{title}, and see {request.agent}'s request", note)
    for agent in ui.room.agents():
        state = label_of(agent, ui.room)
        found[f"agent:{agent.name}"] = Entry(f"Go to {agent.name}", f"{state.symbol} {state.word}")
    for room in other_rooms(ui.room):
        verb = "Show the panes of" if room.linked else "Switch to"
        found[room.action] = Entry(f"{verb} {one_line(room.name)}", f"{room.items} in its inbox")
    for linked in ui.room.linked_team():
        state = activity_label(linked)
        note = f"{state.symbol} {state.word}"
        found[f"agent:{linked.name}"] = Entry(f"Go to {linked.name}", note)
    found |= {f"filter:{name}": Entry(f"Show messages: {name}") for name in filters}
    found |= {f"layout:{name}": Entry(f"Layout: {name}") for name in get_args(Layout)}
    found |= {f"theme:{name}": Entry(f"Theme: {name}") for name in get_args(Theme)}
    for binding in BINDINGS.values():
        if binding.id in REQUEST_KEYS and request:
            title = f"{request.agent}'s request · {binding.description}"
            found[f"{binding.id}:{request.id}"] = Entry(title)
        elif binding.id == "tasks.add":
            found[binding.id] = Entry(binding.description)
        elif binding.context == "leftovers" and ui.room.leftovers():
            found[binding.id] = Entry(f"Unfinished work: {binding.description}")
    return found


def matching(entries: dict[str, Entry], query: str) -> list[str]:
    """Return the actions whose titles hold every word. Those starting with the query come first."""
    query = query.casefold()
    titles = {action: entry.title.casefold() for action, entry in entries.items()}
    found = [action for action, title in titles.items() if all(w in title for w in query.split())]
    # An answer to a request is never the first guess while anything else matches.
    return sorted(
        found, key=lambda a: (a.startswith("approvals."), not titles[a].startswith(query))
    )


class Palette(Picker):
    """Lists the matching actions, and returns the chosen one to be carried out."""

    def __init__(self, ui: ScreenContext, entries: dict[str, Entry]) -> None:
        super().__init__(ui)
        self._entries = entries

    def items(self) -> list[str]:
        return matching(self._entries, self.typed.text)

    def box(self, width: int, height: int) -> Box:
        def draw(action: str) -> list[Line]:
            title, note = self._entries[action]
            return [spread([Span(f" {title}")], [Span(f" {note} ", "muted")], width - 1)]

        return Box(
            [Span("Actions")],
            self.listing(draw, width, min(_ROWS, height), "Nothing matches."),
            self.ui.hint("dialog.cancel", "close"),
            [Span(f"{len(self.items())} of {len(self._entries)}", "muted")],
        )

    async def act(self, action: str) -> str | None:
        if not action.startswith("open:"):
            return await super().act(action)
        self.close()
        return action.removeprefix("open:")
