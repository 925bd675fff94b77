"""Answers the bot's slash commands. It answers in private, since a group can hold anyone."""

from __future__ import annotations

import re

import telegram

from control_room.actions.action import Operator, Row
from control_room.actions.subjects.pausing import describe_pauses
from control_room.actions.subjects.team import ReadScreen
from control_room.actions.table import BY_NAME, ROWS
from control_room.base.errors import RoomError
from control_room.base.text import clean, excerpt
from control_room.transports.telegram import waiting
from control_room.transports.telegram.card_sync import CardSync
from control_room.transports.telegram.session import BotSession, signature
from control_room.transports.telegram.texts import Page

_COMMAND = re.compile(r"/(\w+)(?:@(\w+))?(?:\s+@?(.*))?", re.DOTALL)
_HELP = """Write to talk to the agents in #{channel}. Start with @Name, or reply, to talk to one.

/status: what each agent is doing
/inbox or /pending: all that waits for you, again
/screen NAME: an agent's pane
{actions}
yes ID, no ID reason: decide a request"""


_ROWS = {row.telegram: row for row in ROWS if row.telegram}


def help_text(channel: str) -> str:
    actions = "\n".join(
        f"{_usage(row)}: {row.summary[0].lower()}{row.summary[1:].rstrip('.')}"
        for row in _ROWS.values()
    )
    return _HELP.format(channel=channel, actions=actions)


def _usage(row: Row) -> str:
    words = [f.name.upper() if f.required else f"[{f.name.upper()}]" for f in row.fields]
    return " ".join([f"/{row.telegram}", *words])


def _command_for(name: str) -> str:
    row = BY_NAME[name]
    return f"/{row.telegram}" if row.telegram else f"`control-room {row.cli}`"


async def _perform(operator: Operator, row: Row, text: str) -> str:
    """Carry out an action, and return its report. Each word is a field; the last takes the rest."""
    names = [field.encode_name for field in row.fields]
    words = text.strip().split(maxsplit=len(names) - 1)
    if not sum(1 for field in row.fields if field.required) <= len(words) <= len(names):
        raise RoomError(f"Nothing was done. Write {_usage(row)}")
    action = row.parse(dict(zip(names, words, strict=False)), from_text=True)
    return action.report(await operator.do(action), _command_for)


class Commands:
    def __init__(self, session: BotSession, card_sync: CardSync) -> None:
        self._session = session
        self._cards = card_sync

    async def written(self, user: telegram.User, text: str) -> bool:
        """Carry out a command, and return whether it was one. A path such as /tmp is not."""
        session = self._session
        if (found := _COMMAND.fullmatch(text)) is None:
            return False
        verb, bot, name = found[1].lower(), found[2], found[3] or ""
        if bot and bot.lower() != (session.bot.username or "").lower():
            return True
        operator, notes = session.context.operator(signature(user)), session.notes
        try:
            match verb:
                case "start" | "help":
                    notes.say(user.id, help_text(session.context.channel))
                case "status":
                    notes.say(user.id, self._status())
                case "pending" | "inbox":
                    if not self._cards.show_again(user.id):
                        notes.say(user.id, "Nothing waits for you.")
                case "screen":
                    notes.show(user.id, await self._screen(operator, name), "screen.txt")
                case _ if verb in _ROWS:
                    notes.say(user.id, await _perform(operator, _ROWS[verb], name))
                case _:
                    return False
        except RoomError as error:
            notes.say(user.id, str(error))
        return True

    def _status(self) -> str:
        context = self._session.context
        room = context.operator("").state
        lines = [f"Room {room.name}. Waiting for you: {len(waiting.inbox_items(context))}."]
        for agent in [*room.team(), *room.linked_team()]:
            session = f"{agent.name}: {agent.activity}"
            if agent.detail and context.oversees(agent.name):
                session += f" ({excerpt(agent.detail)})"
            lines.append(session)
        if room.paused():
            lines.append(describe_pauses(room.paused()))
        return "\n".join(lines)

    async def _screen(self, operator: Operator, name: str) -> Page:
        team = [*operator.state.team(), *operator.state.linked_team()]
        names = {agent.name.casefold(): agent.name for agent in team}
        listed = ", ".join(names.values())
        if not name and len(names) != 1:
            raise RoomError(f"Write /screen and one of: {listed}.")
        agent = names.get(name.casefold()) if name else listed
        if agent is None:
            raise RoomError(f"There is no agent {excerpt(name)!r}. The agents are: {listed}.")
        text = await operator.do(ReadScreen(agent))
        return Page(f"{agent}'s screen", clean(text).rstrip() or "(empty)")
