"""Turns what the page sends for a button or a form into an action. The field `do` names it."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from control_room.actions.action import Action
from control_room.actions.subjects import inbox, messages, pausing, requests, worktrees
from control_room.actions.table import BY_NAME
from control_room.base.errors import RoomError
from control_room.base.text import visible
from control_room.cards.editing import edited_input
from control_room.cards.questions import answered_input, questions
from control_room.model import Json, Request
from control_room.room.operator.state import LiveState
from control_room.server.web import cards


class Approve(Struct, tag="approve", tag_field="do"):
    id: str
    edited: str | None = None


class Answer(Struct, tag="answer", tag_field="do"):
    id: str
    answers: list[tuple[list[int], str]]
    """For each question, the options picked and the person's own words."""


class Always(Struct, tag="always", tag_field="do"):
    id: str
    rules: str
    everyone: bool


class Deny(Struct, tag="deny", tag_field="do"):
    id: str
    reason: str = ""


class Send(Struct, tag="send", tag_field="do"):
    to: str
    text: str
    thread: str | None = None


class Steer(Struct, tag="steer", tag_field="do"):
    id: str
    how: Literal["pass", "drop", "edit", "redirect"]
    text: str = ""


class Pause(Struct, tag="pause", tag_field="do"):
    """What a page of the first release sends, if it stays open across an upgrade."""

    on: bool


class Unfinished(Struct, tag="unfinished", tag_field="do"):
    keep: bool


class OnItem(Struct, tag="item", tag_field="do"):
    """A reply to an item of the inbox, its dismissal, or one of its actions."""

    id: str
    how: Literal["reply", "dismiss", "act"]
    text: str = ""
    """The reply, or the action's label."""


class Button(Struct, tag="button", tag_field="do"):
    """Any action that has a `web` button in the table."""

    name: str
    fields: Json = {}


class TaskForm(Struct, tag="task", tag_field="do"):
    name: Literal["addtask", "edittask", "assigntask", "droptask"]
    fields: Json


class OnReview(Struct, tag="review", tag_field="do"):
    name: Literal["savecomment", "sendcomments", "markseen", "handovermerge"]
    fields: Json


class Merge(Struct, tag="merge", tag_field="do"):
    """A confirmed merge. `tip` is required, so that only the commits that were shown go in."""

    agent: str
    tip: Annotated[str, Meta(min_length=1)]
    squash: bool = False
    message: str = ""


Press = (
    TaskForm
    | OnReview
    | Merge
    | Approve
    | Answer
    | Always
    | Deny
    | Send
    | Steer
    | Pause
    | Unfinished
    | OnItem
    | Button
)


async def to_action(press: Press, room: LiveState) -> Action[Any]:
    """Return the action that a press stands for."""
    match press:
        case TaskForm(name, fields) | OnReview(name, fields):
            return BY_NAME[name].parse(fields)
        case Merge(agent, tip, squash, message):
            return worktrees.Merge(agent, squash=squash, message=message.strip() or None, tip=tip)
        case Button(name, fields):
            row = BY_NAME.get(name)
            if row is None or row.web is None:
                raise RoomError("This room has no such button. Reload the page.")
            return row.parse(fields)
        case Approve(id, text):
            if text is None:
                return requests.Approve(id)
            request = await room.request(id)
            return requests.Approve(id, edited_input(request, cards.unspelled(text)))
        case Answer(id):
            request = await room.request(id)
            answers = _answers(press, request)
            return requests.Approve(id, answered_input(request, answers))
        case Always(id, text, everyone):
            rules = tuple(cards.unspelled(rule) for rule in text.split("\n") if rule.strip())
            if not rules:
                raise RoomError("Give a rule, or approve without one.")
            return requests.Approve(id, always=True, rules=rules, everyone=everyone)
        case Deny(id, reason):
            return requests.Deny(id, reason.strip() or None)
        case Send(to, text, thread):
            return messages.Send(to, text, thread)
        case Steer(id, how, text):
            values = {"edit": cards.unspelled(text), "redirect": text}
            return messages.Steer(how, id, values.get(how))
        case OnItem(id, how, text):
            if how == "dismiss":
                return inbox.DismissItem(id)
            return inbox.ReplyToItem(id, text) if how == "reply" else inbox.ActOnItem(id, text)
        case Pause(on):
            return pausing.Pause() if on else pausing.Resume()
        case Unfinished(keep):
            return messages.ContinueLeftovers(discard=not keep)


def _answers(action: Answer, request: Request) -> dict[str, str]:
    """Return each answer by its question. The page sends options as numbers, not as labels."""
    asked = questions(request)
    if not asked or len(asked) != len(action.answers):
        raise RoomError(f"Request {request.id} needs {len(asked)} answers, one per question.")
    answers = {}
    for question, (picked, own_words) in zip(asked, action.answers, strict=True):
        answers[question.text] = question.answer(picked, own_words.strip())
        if not answers[question.text]:
            raise RoomError(f"Pick or type an answer to: {visible(question.text)}")
    return answers
