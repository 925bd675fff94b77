"""What each key, click and palette entry does. An action is a key's id, or `verb:argument`."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from typing import TypeVar, cast, get_args

from control_room.config.settings import Layout, Theme
from control_room.model.events import Notice
from control_room.ui import geometry
from control_room.ui.layout import ScreenLayout

T = TypeVar("T")
_SIDE_STEP = 6


class Actions:
    def __init__(self, stage: ScreenLayout) -> None:
        self._stage = stage
        self._desk = stage.desk

    async def run(self, action: str | None) -> None:
        if not action:
            return
        verb, _, argument = action.partition(":")
        stage = self._stage
        owner = stage.panel if verb.startswith("panel.") else stage.panels.get(verb.split(".")[0])
        if verb.startswith("copy.") and stage.copying:
            await self.run(stage.copying.act(verb))
        elif verb.startswith("dialog.") and self._desk.dialogs:
            await self.run(await self._desk.dialogs[-1].act(verb))
        elif (
            self._move(verb, argument)
            or self._arrange(verb, argument)
            or await self._open(verb, argument)
            or await self._manage(verb, argument)
        ):
            return
        elif owner:
            if owner is not stage.panel:
                stage.go_to_panel(owner)
                stage.update()
            if (further := await owner.act(action)) != action:
                await self.run(further)

    def _say(self, text: str) -> None:
        self._desk.toast(Notice(text))

    def _move(self, verb: str, argument: str) -> bool:
        stage, tiles = self._stage, self._stage.tiles
        names, which = list(tiles.agents), verb.removeprefix("pane_")
        match verb:
            case "leftovers" if not self._desk.operator.leftovers():
                self._say("Nothing is unfinished.")
            case _ if verb in stage.panels:
                stage.go_to_panel(stage.panels[verb])
            case "filter":
                stage.go_to_panel(stage.channels)
                stage.channels.set_filter(argument)
            case "panel.back":
                stage.go_to_panel(None)
            case "panel.next":
                hidden = None if stage.leftovers.wanted_height() else stage.leftovers
                panels = [panel for panel in stage.panels.values() if panel is not hidden]
                stage.go_to_panel(_next(panels, stage.panel or panels[-1]))
            case "agent":
                stage.go_to_agent(argument)
            case "needs_you":
                if name := next((n for n in tiles.after(1) if tiles.agents[n].needs_you), None):
                    stage.go_to_agent(name)
                else:
                    self._say("No agent needs you.")
            case "next_pane" | "previous_pane" if names:
                stage.go_to_agent(tiles.after(1 if verb == "next_pane" else -1)[0])
            case "next_page" | "previous_page":
                stage.go_to_agent(tiles.from_page(1 if verb == "next_page" else -1))
            case _ if which in geometry.DIRECTIONS:
                stage.go_to_agent(self._desk.view.current if stage.panel else tiles.towards(which))
            case _ if which.isdigit() and int(which) <= len(names):
                stage.go_to_agent(names[int(which) - 1])
            case "scroll":
                self._start_copying()
            case "scroll_end":
                stage.stop_copying()
                if view := stage.view:
                    view.viewport.reset()
                    view.refresh()
                    stage.painter.changed(view)
            case _:
                return False
        return True

    def _start_copying(self) -> None:
        from control_room.ui.copying import Copying

        stage = self._stage
        stage.go_to_panel(None)
        stage.update()
        if stage.view and not stage.copying:
            stage.copying = Copying(self._desk, stage.view)

    def _arrange(self, verb: str, argument: str) -> bool:
        stage, view, columns = self._stage, self._desk.view, self._desk.app.size.width
        match verb:
            case "zoom":
                stage.go_to_panel(None)
                view.zoom = not view.zoom
            case "layout":
                view.layout = cast(Layout, argument or _next(get_args(Layout), view.layout))
                view.zoom = False
                self._say(f"Layout: {view.layout}")
            case "promote":
                view.layout, view.main, view.zoom = "main", view.current, False
            case "split_left" | "split_right" | "split_up" | "split_down":
                stage.tiles.nudge(verb.removeprefix("split_"))
            case "even":
                view.cuts, view.side_width = {}, None
            case "side" if columns < geometry.NARROW:
                stage.go_to_panel(None if stage.panel else stage.approvals)
            case "side":
                stage.go_to_panel(None)
                view.side = not view.side
            case "side_wider" | "side_narrower":
                step = _SIDE_STEP if verb == "side_wider" else -_SIDE_STEP
                wanted = geometry.side_width(columns, view.side_width) + step
                view.side, view.side_width = True, geometry.side_width(columns, wanted)
            case "theme":
                view.theme = cast(Theme, argument or _next(get_args(Theme), view.theme))
                stage.outfit.apply()
                self._say(f"Theme: {view.theme}")
            case _:
                return False
        return True

    async def _open(self, verb: str, argument: str) -> bool:
        desk, stage = self._desk, self._stage
        match verb.removeprefix("panel."):
            case "message":
                from control_room.ui.dialogs.team import Composer

                to, _, thread = argument.partition(" ")
                await Composer(desk, to, thread).open()
            case "add":
                from control_room.ui.dialogs.team import AddAgent

                clis = await asyncio.to_thread(desk.operator.clis)
                await AddAgent(desk, clis, stage.go_to_agent).open()
            case "palette":
                from control_room.ui.dialogs.palette import Palette, entries

                found = entries(desk, stage.channels.filters(), stage.approvals.request)
                await Palette(desk, found).open()
            case "search" if stage.panel is not stage.approvals or verb == "search":
                from control_room.ui.dialogs.history import search_messages

                await search_messages(desk)
            case "audit" | "rules":
                from control_room.ui.dialogs.records import browse_audit, browse_rules

                await (browse_audit if verb == "audit" else browse_rules)(desk)
            case "changes" if stage.tiles.current:
                from control_room.ui.dialogs.changes import Changes

                await Changes(desk, stage.tiles.current.name).open()
            case "worktrees":
                from control_room.ui.dialogs.changes import browse_worktrees

                await browse_worktrees(desk)
            case "spending":
                from control_room.ui.dialogs.spending import show_spending

                await show_spending(desk)
            case "pair":
                from control_room.ui.dialogs.pairing import PairPhone

                await PairPhone(desk).open()
            case "reload":
                from control_room.ui.dialogs.reload import offer_reload

                await offer_reload(desk)
            case "web" | "web_sign_out":
                from control_room.ui.dialogs.web import offer_sign_out, show_link

                await (show_link if verb == "web" else offer_sign_out)(desk)
            case "help" | "notices":
                from control_room.ui.dialogs.help import show_keys, show_notices

                await (show_notices if verb == "notices" else show_keys)(desk)
            case _:
                return False
        return True

    async def _manage(self, verb: str, argument: str) -> bool:
        desk, operator, agent = self._desk, self._desk.operator, self._stage.tiles.current
        match verb:
            case "detach":
                desk.app.leave(operator.detach_hint)
            case "replay":
                desk.app.leave(operator.detach_hint, replay=argument)
            case "next_room" | "room":
                # The next by name, unless one has requests waiting.
                rooms = sorted(
                    operator.neighbours(), key=lambda r: (not r.pending, r.name <= operator.name)
                )
                if config := argument or next((room.config for room in rooms), ""):
                    desk.app.leave(operator.detach_hint, switch=config)
                else:
                    self._say("No other room is running.")
            case "interrupt":
                desk.attempt(operator.interrupt_all())
                self._say(f"Interrupted and paused. {desk.keys.describe('pause')} resumes.")
            case "pause":
                desk.attempt(operator.resume() if "*" in operator.paused() else operator.pause())
            case "pause_agent" if agent:
                paused = agent.name in operator.paused()
                desk.attempt((operator.resume if paused else operator.pause)(agent.name))
            case "loops" if operator.loops():
                desk.attempt(operator.continue_loops())
            case "loops":
                self._say("No loop is held.")
            case "stop":
                text = "Every agent ends, with all it started. The next start brings them back."
                await self._confirm(f"Stop {operator.name}?", text, "stop", operator.stop)
            case "restart" | "restart_fresh" if agent:
                name, fresh = agent.name, verb == "restart_fresh"

                def restart() -> None:
                    desk.attempt(operator.restart(name, fresh=fresh))

                if agent.state == "exited" and not fresh:
                    restart()
                else:
                    how = (
                        "a new conversation" if fresh else "the same conversation, if it keeps one"
                    )
                    text = f"What it is doing now ends, and it starts again in {how}."
                    await self._confirm(f"Restart {name}?", text, "restart", restart)
            case "cancel_turn" if agent:
                operator.cancel_turn(agent.name)
            case "close" if agent:
                name, text = agent.name, "Its pane closes, and all that it started ends."
                await self._confirm(
                    f"Close {name}?", text, "close", lambda: desk.attempt(operator.release(name))
                )
            case _:
                return False
        return True

    async def _confirm(self, title: str, text: str, verb: str, then: Callable[[], None]) -> None:
        from control_room.ui.dialogs.dialog import Confirm

        await Confirm(self._desk, title, text, verb, then).open()


def _next(items: Sequence[T], current: T) -> T:
    return items[(items.index(current) + 1) % len(items)]
