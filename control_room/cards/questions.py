"""Reads the questions in a request, and puts their answers into its input."""

from __future__ import annotations

from control_room.cards.blocks import Field, Option, Question, as_json, fields_of, is_object_list
from control_room.model import Json, Request
from control_room.vendors import tool_spec

QUESTIONS_KEY = "questions"


def is_question(request: Request) -> bool:
    """Return whether a request holds questions that the room can answer."""
    answerable = bool(tool_spec(request.tool, request.cli).answers)
    return answerable and is_object_list(request.input.get(QUESTIONS_KEY))


def questions(request: Request) -> list[Question]:
    """Return the questions to answer, or none if the request is not a question."""
    blocks = question_blocks(request) if is_question(request) else []
    return [block for block in blocks if isinstance(block, Question)]


def question_blocks(request: Request) -> list[Question | Field]:
    """Return a block for each question.

    Answers are keyed by a question's text, so one that repeats a text is shown but not asked.
    """
    blocks: list[Question | Field] = []
    seen: set[str] = set()
    for item in request.input[QUESTIONS_KEY]:
        question = _question(item)
        blocks.append(Field("repeated question", item) if question.text in seen else question)
        seen.add(question.text)
    return blocks


def answered_input(request: Request, answers: dict[str, str]) -> Json:
    """Return the request's input with the answers, which are keyed by each question's text."""
    return request.input | {tool_spec(request.tool, request.cli).answers: answers}


def _question(item: Json) -> Question:
    rest = dict(item)
    text = _pop_text(rest, "question")
    caption = [_pop_text(rest, "header")]
    several = rest.get("multiSelect") is True
    options: tuple[Option, ...] = ()
    if is_object_list(rest.get("options")):
        options = tuple(_option(option) for option in rest.pop("options"))
        caption.append("pick any number" if several else "pick one")
        if isinstance(rest.get("multiSelect"), bool):
            del rest["multiSelect"]
    return Question(text, " · ".join(filter(None, caption)), options, several, fields_of(rest))


def _option(item: Json) -> Option:
    rest = dict(item)
    label = _pop_text(rest, "label")
    description = _pop_text(rest, "description")
    return Option(label, description, fields_of(rest))


def _pop_text(item: Json, key: str) -> str:
    value = item.pop(key, "")
    return value if isinstance(value, str) else as_json(value)
