"""Carries out what an allowed person presses, or writes in place of a press."""

from __future__ import annotations

import re
from typing import NamedTuple

import telegram

from control_room.actions.subjects.inbox import ActOnItem, DismissItem, ReplyToItem
from control_room.actions.subjects.messages import ContinueLeftovers, Steer
from control_room.actions.subjects.pausing import Resume
from control_room.actions.subjects.requests import Approve, Deny, OfferRules
from control_room.base.errors import RoomError
from control_room.base.text import excerpt
from control_room.model import Request
from control_room.model.inbox import InboxItem
from control_room.transports.telegram import cards, inbound, waiting
from control_room.transports.telegram.card_sync import CardSync
from control_room.transports.telegram.questions import Form
from control_room.transports.telegram.session import BotSession, signature
from control_room.transports.telegram.texts import digest
from control_room.transports.telegram.waiting import Held, Paused, Unfinished, WaitingItem

_WORDS = re.compile(r"(?:(y|yes)|n|no)(?:[\s,:]+(.*))?", re.IGNORECASE | re.DOTALL)


class Typed(NamedTuple):
    allow: bool
    id: str
    reason: str


def read_verdict(text: str, about: str | None = None) -> Typed | None:
    """Return the verdict that a text gives, or None. A yes with more words is none.

    `about` is the request whose card the text replies to.
    """
    if (found := _WORDS.fullmatch(text.strip())) is None:
        return None
    rest = found[2] or ""
    first, *more = re.split(r"[\s,:]+", rest, maxsplit=1)
    if about is None or first.lower() == about:
        about, rest = first.lower(), "".join(more)
    return None if found[1] and rest else Typed(bool(found[1]), about, rest)


class Deciding:
    def __init__(self, session: BotSession, card_sync: CardSync) -> None:
        self._session = session
        self._cards = card_sync

    async def pressed(self, query: telegram.CallbackQuery) -> None:
        session, user = self._session, query.from_user
        verb, key, detail, *_ = [*(query.data or "").split(":"), "", ""]
        try:
            if user.id not in session.people():
                raise RoomError("You may not decide anything here.")
            if (item := waiting.waiting(session.context).get(key)) is None:
                shown = query.message
                known = key in self._cards.outcomes
                if shown and not (known or self._cards.key_of(shown.chat.id, shown.message_id)):
                    session.notes.remove_buttons(shown.chat.id, shown.message_id)
                raise RoomError(self._too_late(key))
            said = await self._act(user, verb, item, detail)
        except RoomError as error:
            await session.api.toast(query.id, str(error), alert=True)
        else:
            await session.api.toast(query.id, said)

    async def written(self, message: telegram.Message, user: telegram.User, text: str) -> bool:
        """Carry out a typed answer, or return False for ordinary talk, such as "no thanks"."""
        session, quoted = self._session, message.reply_to_message
        found = waiting.waiting(session.context)
        about = found.get((quoted and self._cards.key_of(message.chat_id, quoted.message_id)) or "")
        typed = read_verdict(text)
        try:
            if typed and isinstance(request := found.get(typed.id), Request):
                await self._act(user, "allow" if typed.allow else "deny", request, typed.reason)
            elif typed and typed.id in self._cards.outcomes:
                raise RoomError(self._too_late(typed.id))
            elif isinstance(about, Request) and (form := self._cards.form(about)):
                form.write(text)
                typed = None
                if not form.complete:
                    session.notes.answer(inbound.place_of(message), _next_step(form))
                await self._fill(user, form)
            elif isinstance(about, Request) and (typed := read_verdict(text, about.id)):
                await self._act(user, "allow" if typed.allow else "deny", about, typed.reason)
            elif isinstance(about, InboxItem):
                typed = None
                await session.context.operator(signature(user)).do(ReplyToItem(about.id, text))
            else:
                return False
        except RoomError as error:
            session.notes.answer(inbound.place_of(message), str(error))
        else:
            emoji = "👎" if typed and not typed.allow else "👍"
            session.notes.react(message.chat_id, message.message_id, emoji)
        return True

    def _too_late(self, key: str) -> str:
        return f"Too late. {self._cards.outcomes.get(key, 'This no longer waits.')}"

    async def _act(self, user: telegram.User, verb: str, item: WaitingItem, detail: str) -> str:
        operator = self._session.context.operator(signature(user))
        match verb, item:
            case "allow" | "send", Request(id=id) as request:
                form = self._cards.form(request)
                await operator.do(Approve(id, form.answered_input() if form else None))
                return "Approved."
            case "deny", Request(id=id):
                await operator.do(Deny(id, detail or None))
                return "Denied."
            case "pick", Request() as request if form := self._cards.form(request):
                form.pick(detail)
                return await self._fill(user, form)
            case "always", Request(id=id, agent=agent):
                self._cards.add(
                    id, user.id, cards.offers(id, agent, await operator.do(OfferRules(id)))
                )
                return "Choose a rule below."
            case "keep" | "share", Request(id=id):
                everyone = verb == "share"
                for rules in await operator.do(OfferRules(id)):
                    if digest(*rules) == detail:
                        await operator.do(Approve(id, always=True, rules=rules, everyone=everyone))
                        return "Approved, and the rule is kept."
            case "pass" | "drop", Held(records):
                for record in records:
                    await operator.do(Steer("pass" if verb == "pass" else "drop", record.id))
                return "Passed." if verb == "pass" else "Dropped."
            case "dismiss", InboxItem(id=id):
                await operator.do(DismissItem(id))
                return "Dismissed."
            case "do", InboxItem(id=id):
                return excerpt(await operator.do(ActOnItem(id, detail)), 180)
            case "resume", Paused(name):
                await operator.do(Resume(name))
                return "Resumed."
            case "carry", Unfinished():
                await operator.do(ContinueLeftovers())
                return "Carrying on."
            case "discard", Unfinished():
                await operator.do(ContinueLeftovers(discard=True))
                return "Discarded."
        raise RoomError("That button no longer applies. /pending sends new ones.")

    async def _fill(self, user: telegram.User, form: Form) -> str:
        if form.complete:
            return await self._act(user, "send", form.request, "")
        self._cards.wake()
        return _next_step(form)


def _next_step(form: Form) -> str:
    missing = form.unanswered()
    return f"Question {missing[0] + 1} is next." if missing else "Press Send when you are done."
