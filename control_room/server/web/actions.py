"""What the page's buttons do. Each is one operator action, named by the field `do`."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from control_room.base.errors import RoomError
from control_room.base.text import visible
from control_room.cards.editing import edited_input
from control_room.cards.questions import answered_input, questions
from control_room.compose import Room
from control_room.model import Request
from control_room.room.operator.local import Operator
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
    on: bool


class Unfinished(Struct, tag="unfinished", tag_field="do"):
    keep: bool


Action = Approve | Answer | Always | Deny | Send | Steer | Pause | Unfinished


async def perform(action: Action, room: Room, operator: Operator) -> None:
    match action:
        case Approve(id, None):
            await operator.approve(id)
        case Approve(id, str(text)):
            request = await room.requests.find(id)
            await operator.approve(id, edited_input(request, cards.unspelled(text)))
        case Answer(id):
            request = await room.requests.find(id)
            answers = _answers(action, request)
            await operator.approve(id, answered_input(request, answers))
        case Always(id, text, everyone):
            if not (rules := [cards.unspelled(r) for r in text.split("\n") if r.strip()]):
                raise RoomError("Give a rule, or approve without one.")
            await operator.approve_always(id, rules, everyone=everyone)
        case Deny(id, reason):
            await operator.deny(id, reason.strip() or None)
        case Send(to, text, thread):
            await operator.send(to, text, thread)
        case Steer(id, "pass"):
            await operator.pass_message(id)
        case Steer(id, "drop"):
            await operator.drop_message(id)
        case Steer(id, "edit", text):
            await operator.edit_message(id, cards.unspelled(text))
        case Steer(id, "redirect", to):
            await operator.redirect_message(id, to)
        case Pause(on):
            await (operator.pause() if on else operator.resume())
        case Unfinished(keep):
            await (operator.continue_leftovers() if keep else operator.discard_leftovers())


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
