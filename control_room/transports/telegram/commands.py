"""The bot's slash commands. They answer in private, since a group can hold anyone."""

from __future__ import annotations

import re

import telegram

from control_room.base.errors import RoomError
from control_room.base.text import clean, excerpt
from control_room.transports.telegram import waiting
from control_room.transports.telegram.card_sync import CardSync
from control_room.transports.telegram.session import BotSession, signature
from control_room.transports.telegram.texts import Page
from control_room.transports.telegram.waiting import EVERYONE

_COMMAND = re.compile(r"/(\w+)(?:@(\w+))?(?:\s+@?(.*))?", re.DOTALL)
_HELP = """Write to talk to the agents in #{channel}. Start with @Name, or reply, to talk to one.

/status: what each agent is doing
/pending: all that waits for you, again
/screen NAME: an agent's pane
/pause, /resume: hold all messages, or with a NAME one agent's
yes ID, no ID reason: decide a request"""


class Commands:
    def __init__(self, line: BotSession, board: CardSync) -> None:
        self._line = line
        self._board = board

    async def written(self, user: telegram.User, text: str) -> bool:
        """Whether it was a command. An unknown one is talk, as a path would be."""
        line = self._line
        if (found := _COMMAND.fullmatch(text)) is None:
            return False
        verb, bot, name = found[1].lower(), found[2], found[3] or ""
        if bot and bot.lower() != (line.bot.username or "").lower():
            return True
        operator, notes = line.context.operator(signature(user)), line.notes
        try:
            match verb:
                case "start" | "help":
                    notes.say(user.id, _HELP.format(channel=line.context.channel))
                case "status":
                    notes.say(user.id, self._status())
                case "pending":
                    if not self._board.show_again(user.id):
                        notes.say(user.id, "Nothing waits for you.")
                case "screen":
                    notes.show(user.id, self._screen(name), "screen.txt")
                case "pause":
                    await operator.pause(self._overseen(name))
                    notes.say(user.id, "Paused. Turns that have begun go on. /resume ends this.")
                case "resume":
                    await operator.resume(self._overseen(name))
                    notes.say(user.id, "Resumed.")
                case _:
                    return False
        except RoomError as error:
            notes.say(user.id, str(error))
        return True

    def _status(self) -> str:
        room = self._line.context.operator("")
        lines = [f"Room {room.name}. Waiting for you: {len(waiting.waiting(self._line.context))}."]
        for agent in room.agents():
            shown = agent.detail and self._line.context.oversees(agent.name)
            lines.append(
                f"{agent.name}: {agent.state}" + f" ({excerpt(agent.detail)})" * bool(shown)
            )
        if paused := ["all traffic" if name == EVERYONE else name for name in room.paused()]:
            lines.append(f"Paused: {', '.join(paused)}.")
        return "\n".join(lines)

    def _screen(self, name: str) -> Page:
        agents = {agent.name: agent for agent in self._line.context.operator("").agents()}
        if not name and len(agents) != 1:
            raise RoomError(f"Write /screen and one of: {', '.join(agents)}.")
        agent = agents[self._overseen(name or next(iter(agents)), every=False)]
        return Page(f"{agent.name}'s screen", clean(agent.pane.text()).rstrip() or "(empty)")

    def _overseen(self, name: str, *, every: bool = True) -> str:
        context = self._line.context
        known = {agent.name.casefold(): agent.name for agent in context.operator("").agents()}
        found = EVERYONE if every and not name else known.get(name.casefold())
        if found is None:
            listed = ", ".join(known.values())
            raise RoomError(f"There is no agent {excerpt(name)!r}. The agents are: {listed}.")
        if not context.oversees(found):
            whom = "the whole room" if found == EVERYONE else found
            raise RoomError(f"#{context.channel} has no say over {whom}: see its `approvals`.")
        return found
