"""Carries out each key, click and palette entry. An action is a key's id, or `verb:argument`."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from typing import TypeVar, cast, get_args

from control_room.actions.subjects.checkpoints import Undo
from control_room.actions.subjects.pausing import pause_or_resume
from control_room.actions.subjects.team import CancelTurn, OpenShell, Release, Restart
from control_room.actions.subjects.upkeep import Stop
from control_room.actions.table import BY_NAME, row_for_key
from control_room.agents.profiles import installed_clis
from control_room.config.settings import Layout, Theme
from control_room.model.events import Notice
from control_room.room.inbox.derived import UNFINISHED
from control_room.ui import geometry, rooms
from control_room.ui.dialogs.summary import SummaryPage
from control_room.ui.layout import ScreenLayout

T = TypeVar("T")
_SIDE_STEP = 6


class Actions:
    """Runs an action in whichever part of the screen it belongs to."""

    def __init__(self, layout: ScreenLayout) -> None:
        self._layout = layout
        self._ui = layout.ui

    async def run(self, action: str | None) -> None:
        if not action:
            return
        verb, _, argument = action.partition(":")
        layout = self._layout
        if verb.startswith("leftovers."):
            layout.approvals.go_to(UNFINISHED)
        context = verb.split(".")[0].replace("leftovers", "approvals")
        owner = layout.panel if context == "panel" else layout.panels.get(context)
        if verb.startswith("copy.") and layout.copying:
            await self.run(layout.copying.act(verb))
        elif verb.startswith("dialog.") and self._ui.dialogs:
            await self.run(await self._ui.dialogs[-1].act(verb))
        elif (
            self._move(verb, argument)
            or self._arrange(verb, argument)
            or await self._open(verb, argument)
            or await self._manage(verb, argument)
        ):
            return
        elif owner:
            if owner is not layout.panel:
                layout.go_to_panel(owner)
                layout.update()
            further = await owner.act(action)
            if further != action:
                await self.run(further)

    def _say(self, text: str) -> None:
        self._ui.toast(Notice(text))

    def _move(self, verb: str, argument: str) -> bool:
        """Move the focus or the scroll position. Return False if the verb is not of this kind."""
        layout, tiles = self._layout, self._layout.tiles
        names, which = list(tiles.agents), verb.removeprefix("pane_")
        match verb:
            case "leftovers" if not self._ui.room.leftovers():
                self._say("Nothing is unfinished.")
            case "leftovers":
                self._go_to_item(UNFINISHED)
            case "approvals":
                layout.go_to_panel(layout.approvals)
                layout.approvals.go_to_requests()
            case _ if verb in layout.panels:
                layout.go_to_panel(layout.panels[verb])
            case "filter":
                layout.go_to_panel(layout.channels)
                layout.channels.set_filter(argument)
            case "panel.back":
                layout.go_to_panel(None)
            case "panel.next":
                panels = list(layout.panels.values())
                layout.go_to_panel(_next(panels, layout.panel or panels[-1]))
            case "agent":
                if not rooms.visit_agent(self._ui, argument):
                    layout.go_to_agent(argument)
            case "needs_you":
                self._go_to_next_item()
            case "next_pane" | "previous_pane" if names:
                layout.go_to_agent(tiles.after(1 if verb == "next_pane" else -1)[0])
            case "next_page" | "previous_page":
                layout.go_to_agent(tiles.from_page(1 if verb == "next_page" else -1))
            case _ if which in geometry.DIRECTIONS:
                layout.go_to_agent(self._ui.view.current if layout.panel else tiles.towards(which))
            case _ if which.isdigit() and int(which) <= len(names):
                layout.go_to_agent(names[int(which) - 1])
            case "scroll":
                self._start_copying()
            case "scroll_end":
                layout.stop_copying()
                if view := layout.view:
                    view.viewport.reset()
                    view.refresh()
                    layout.painter.changed(view)
            case _:
                return False
        return True

    def _go_to_item(self, id: str) -> None:
        self._layout.approvals.go_to(id)
        self._layout.go_to_panel(self._layout.approvals)

    def _go_to_next_item(self) -> None:
        """Go to the inbox's first item, or to the one after that which the last jump reached."""
        layout, items = self._layout, self._ui.room.inbox()
        if not items:
            # A dialog shows in its pane a moment before it is listed.
            stuck = [agent.name for agent in self._ui.room.agents() if agent.needs_you]
            if stuck:
                layout.go_to_agent(stuck[0])
            else:
                self._say("Nothing needs you.")
            return
        if layout.panel is layout.approvals and layout.approvals.item:
            here = layout.approvals.item.id
        else:
            here = "" if layout.panel else f"pane-{self._ui.view.current}"
        ids = [item.id for item in items]
        item = items[(ids.index(here) + 1) % len(ids) if here in ids else 0]
        if item.in_pane and item.kind == "blocked" and item.room is None:
            layout.go_to_agent(item.agent)
        else:
            self._go_to_item(item.id)

    def _start_copying(self) -> None:
        from control_room.ui.copying import CopyMode

        layout = self._layout
        layout.go_to_panel(None)
        layout.update()
        if layout.view and not layout.copying:
            layout.copying = CopyMode(self._ui, layout.view)

    def _arrange(self, verb: str, argument: str) -> bool:
        """Change the layout or the theme. Return False if the verb is not of this kind."""
        layout, view, columns = self._layout, self._ui.view, self._ui.app.size.width
        match verb:
            case "zoom":
                layout.go_to_panel(None)
                view.zoom = not view.zoom
            case "layout":
                view.layout = cast(Layout, argument or _next(get_args(Layout), view.layout))
                view.zoom = False
                self._say(f"Layout: {view.layout}")
            case "promote":
                view.layout, view.main, view.zoom = "main", view.current, False
            case "split_left" | "split_right" | "split_up" | "split_down":
                layout.tiles.nudge(verb.removeprefix("split_"))
            case "even":
                view.cuts, view.side_width = {}, None
            case "side" if columns < geometry.NARROW:
                layout.go_to_panel(None if layout.panel else layout.approvals)
            case "side":
                layout.go_to_panel(None)
                view.side = not view.side
            case "side_wider" | "side_narrower":
                step = _SIDE_STEP if verb == "side_wider" else -_SIDE_STEP
                wanted = geometry.side_width(columns, view.side_width) + step
                view.side, view.side_width = True, geometry.side_width(columns, wanted)
            case "theme":
                view.theme = cast(Theme, argument or _next(get_args(Theme), view.theme))
                layout.terminal_sync.apply()
                self._say(f"Theme: {view.theme}")
            case _:
                return False
        return True

    async def _open(self, verb: str, argument: str) -> bool:
        """Open a dialog. Return False if the verb is not of this kind."""
        ui, layout = self._ui, self._layout
        match verb.removeprefix("panel."):
            case "message":
                from control_room.ui.dialogs.team import Composer

                to, _, thread = argument.partition(" ")
                await Composer(ui, to, thread).open()
            case "add":
                from control_room.ui.dialogs.add_agent import AddAgent

                clis = await asyncio.to_thread(installed_clis)
                await AddAgent(ui, clis, layout.go_to_agent).open()
            case "handoff" if layout.tiles.current:
                from control_room.ui.dialogs.team import offer_handoff

                await offer_handoff(ui, layout.tiles.current.name)
            case "palette":
                from control_room.ui.dialogs.palette import Palette, entries

                found = entries(ui, layout.channels.filters(), layout.approvals.request)
                await Palette(ui, found).open()
            case "search" if layout.panel is not layout.approvals or verb == "search":
                from control_room.ui.dialogs.history import search_messages

                await search_messages(ui)
            case "audit" | "rules":
                from control_room.ui.dialogs.records import browse_audit, browse_rules

                await (browse_audit if verb == "audit" else browse_rules)(ui)
            case "changes" if argument or layout.tiles.current:
                from control_room.ui.dialogs.changes import Changes

                await Changes(ui, argument or ui.view.current).open()
            case "undo" if layout.tiles.current:
                from control_room.ui.dialogs.undo import offer

                offer(ui, Undo(layout.tiles.current.name))
            case "worktrees":
                from control_room.ui.dialogs.branches import browse_worktrees

                await browse_worktrees(ui)
            case "summary":
                page = await SummaryPage.fetch(ui)
                await page.open()
            case "spending":
                from control_room.ui.dialogs.spending import show_spending

                await show_spending(ui)
            case "pair":
                from control_room.ui.dialogs.pairing import PairPhone

                await PairPhone(ui).open()
            case "reload":
                from control_room.ui.dialogs.reload import offer_reload

                await offer_reload(ui)
            case "web" | "web_sign_out":
                from control_room.ui.dialogs.web import offer_sign_out, show_link

                await (show_link if verb == "web" else offer_sign_out)(ui)
            case "help":
                from control_room.ui.dialogs.help import KeyList

                await KeyList(ui, layout.panel.KEYS if layout.panel else None).open()
            case "notices":
                from control_room.ui.dialogs.notices import show_notices

                await show_notices(ui)
            case _:
                return False
        return True

    async def _manage(self, verb: str, argument: str) -> bool:
        """Act on the room or an agent. Return False if the verb is not of this kind."""
        ui, room, agent = self._ui, self._ui.room, self._layout.tiles.current
        match verb:
            case "detach":
                ui.app.leave(ui.room.paths.detach_hint())
            case "replay":
                ui.app.leave(ui.room.paths.detach_hint(), replay=argument)
            case "next_room":
                layout = self._layout
                item = layout.approvals.item if layout.panel is layout.approvals else None
                if other := rooms.next_room(ui, item.room if item else None):
                    await self.run(other.action)
                else:
                    self._say("No other room is running.")
            case "room":
                ui.app.leave(ui.room.paths.detach_hint(), switch=argument)
            case "visit":
                rooms.visit(ui, argument)
            case "pause_agent" if agent:
                ui.ask_for(pause_or_resume(room.paused(), agent.name))
            case "stop":
                text = "Every agent ends, with all it started. The next start brings them back."
                await self._confirm(f"Stop {room.name}?", text, "stop", lambda: ui.ask_for(Stop()))
            case "restart" | "restart_fresh" if agent:
                name, fresh = agent.name, verb == "restart_fresh"

                def restart() -> None:
                    ui.ask_for(Restart(name, fresh=fresh))

                if agent.state == "exited" and not fresh:
                    restart()
                else:
                    how = (
                        "a new conversation" if fresh else "the same conversation, if it keeps one"
                    )
                    text = f"What it is doing now ends, and it starts again in {how}."
                    await self._confirm(f"Restart {name}?", text, "restart", restart)
            case "shell" if agent:
                self._layout.go_to_agent((await ui.do(OpenShell(agent.name))).name)
            case "cancel_turn" if agent:
                ui.ask_for(CancelTurn(agent.name))
            case "close" if agent:
                name, text = agent.name, "Its pane closes, and all that it started ends."
                await self._confirm(
                    f"Close {name}?", text, "close", lambda: ui.ask_for(Release(name))
                )
            case _:
                return self._do_from_table(verb)
        return True

    def _do_from_table(self, key: str) -> bool:
        """Start the action that the table gives a key, and return whether it gives one."""
        ui, agent = self._ui, self._layout.tiles.current
        row = row_for_key(key, ui.room)
        if row is None:
            return False
        needs_agent = any(field.required for field in row.fields)
        action = row.parse({"agent": agent.name} if needs_agent and agent else {})

        async def run() -> None:
            self._say(action.report(await ui.operator.do(action), self._describe_key))

        ui.attempt(run())
        return True

    def _describe_key(self, name: str) -> str:
        row = BY_NAME[name]
        return self._ui.keys.describe(row.key.id) if row.key else f"`control-room {row.cli}`"

    async def _confirm(self, title: str, text: str, verb: str, then: Callable[[], None]) -> None:
        from control_room.ui.dialogs.dialog import Confirm

        await Confirm(self._ui, title, text, verb, then).open()


def _next(items: Sequence[T], current: T) -> T:
    return items[(items.index(current) + 1) % len(items)]
