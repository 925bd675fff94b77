"""Carries out a key that the inbox's guard has admitted, on a request or on another item."""

from __future__ import annotations

import asyncio

from control_room.actions.subjects.inbox import ActOnItem, DismissItem
from control_room.actions.subjects.requests import Approve, Deny, OfferRules
from control_room.base.errors import RoomError
from control_room.cards.questions import is_question, questions
from control_room.cards.summary import card_kind
from control_room.model import Request
from control_room.model.events import Notice
from control_room.model.inbox import InboxItem
from control_room.model.links import split_room
from control_room.ui import inbox_item
from control_room.ui.context import LINK_PATIENCE, ScreenContext

_CALL_ANSWERS = {
    "approvals.approve": "approve",
    "approvals.deny": "deny",
    "approvals.reason": "reason",
    "approvals.edit": "edit",
    "approvals.always": "always",
}
_ANSWERS_FOR_KIND = {
    "call": _CALL_ANSWERS,
    "question": {"approvals.approve": "answer", "approvals.deny": "decline"},
    "plan": {
        "approvals.approve": "accept",
        "approvals.deny": "reject",
        "approvals.reason": "comment",
        "approvals.edit": "edit",
    },
}
_REPLY_KEYS = ("approvals.reply", "approvals.reason")


def request_answers(request: Request) -> dict[str, str]:
    """Return the word on each of a request's buttons, by the id of its key."""
    words = _ANSWERS_FOR_KIND[card_kind(request)]
    return {id: word for id, word in words.items() if word != "always" or not request.by_hand}


def item_keys(item: InboxItem) -> tuple[str, ...]:
    """Return the ids of the keys that answer an item, all of which the guard must admit."""
    if item.kind == "request":
        return inbox_item.REQUEST_KEYS
    replies = _REPLY_KEYS if item.reply_to else ()
    return (*replies, *inbox_item.actions_by_key(item), "approvals.dismiss")


async def answer_request(ui: ScreenContext, id: str, request: Request) -> None:
    room = split_room(request.id)[1]
    if id == "approvals.deny":
        ui.ask_for(Deny(request.id), room)
    elif id == "approvals.approve" and not is_question(request):
        ui.ask_for(Approve(request.id), room)
    else:
        await _open_dialog(ui, id, request)


async def _open_dialog(ui: ScreenContext, id: str, request: Request) -> None:
    from control_room.ui.dialogs.question import Questions
    from control_room.ui.dialogs.requests import Always, EditRequest, Reason

    if id == "approvals.approve":
        await Questions(ui, request, questions(request)).open()
    elif id == "approvals.reason":
        await Reason(ui, request).open()
    elif id == "approvals.always":
        await Always(ui, request, await _offers(ui, request)).open()
    else:
        dialog = EditRequest(ui, request)
        await dialog.open()
        if id == "approvals.editor":
            await dialog.act("dialog.editor")


async def _offers(ui: ScreenContext, request: Request) -> list[tuple[str, ...]]:
    room = split_room(request.id)[1]
    try:
        async with asyncio.timeout(LINK_PATIENCE if room else None):
            return await ui.do(OfferRules(request.id))
    except TimeoutError:
        raise RoomError(
            f"{room} is slow to offer rules. Try again, or use "
            f"`control-room approve {request.id} --always`."
        ) from None


async def answer_item(ui: ScreenContext, id: str, item: InboxItem) -> None:
    async def act(label: str) -> None:
        ui.say(Notice(await ui.operator.do(ActOnItem(item.id, label))))

    if id in _REPLY_KEYS:
        from control_room.ui.dialogs.inbox import Reply

        await Reply(ui, item).open()
    elif id == "approvals.dismiss":
        ui.ask_for(DismissItem(item.id), item.room)
    elif inbox_item.actions_by_key(item)[id].action == "merge":
        from control_room.ui.dialogs.merge import open_merge

        await open_merge(ui, item.agent)
    else:
        ui.attempt(act(inbox_item.actions_by_key(item)[id].label))
