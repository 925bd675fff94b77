"""How the task board shows in the inbox, on a real relay and database and with no process."""

import asyncio
import contextlib

import pytest

from control_room.actions.table import BY_NAME
from control_room.base.lifetime import Lifetime
from control_room.model import OPERATOR, SYSTEM, Turn
from control_room.model.inbox import InboxItem
from control_room.relay.draft import Draft
from control_room.room.board import decisions
from control_room.room.inbox import happenings
from control_room.room.inbox.collector import InboxCollector
from control_room.room.inbox.inbox import Inbox
from tests.room.board.test_board import opened

pytestmark = pytest.mark.anyio


@contextlib.asynccontextmanager
async def with_inbox(folder):
    async with opened(folder) as room:
        made = room.made
        inbox = Inbox(made.store, made.events, Lifetime())
        parts = (made.roster, made.requests, room.relay, made.store, made.events)
        collector = InboxCollector(inbox, *parts, list, list, room.graph.needing_operator)
        collector._agent_items = list  # These agents have no program, and so no state to show.
        await collector.open()
        collector.follow_state()
        yield room, inbox


async def listed(inbox):
    await asyncio.sleep(0)  # The inbox announces its changes in the loop's next round.
    return [item.id for item in inbox.items()]


def buttons(item):
    return {offer.label: BY_NAME[offer.action].parse(offer.fields) for offer in item.actions}


async def test_a_task_sent_in_the_operators_name_answers_no_question(tmp_path):
    async with with_inbox(tmp_path) as (room, inbox):
        turn = Turn(id="abcdef12", agent="Bob", status="ok", input="", output="Hex?", started=1)
        inbox.add(happenings.question_item(turn, []))
        await room.relay.send(Draft("Bob", OPERATOR, "Which port?"))
        await room.add("Cart", "Bob", by=OPERATOR)
        assert [item.text for item in inbox.items()] == ["Hex?", "Which port?"]
        await room.relay.send(Draft(OPERATOR, "Bob", "Yes, and 80."))
        assert inbox.items() == []


async def test_a_review_replaces_the_message_that_its_task_is_done(tmp_path):
    async with with_inbox(tmp_path) as (room, inbox):
        for id in ("1", "2"):
            await room.add("Part", "Bob", by=OPERATOR)
            await room.read("Bob")
            await room.board.finish("Bob", id, "")
        await room.relay.send(Draft("Bob", OPERATOR, "The build is green."))
        _, second, green = await listed(inbox)
        review = InboxItem(
            id="review-Bob", kind="review", agent="Bob", title="", text="", created=1, task="1"
        )
        inbox.follow("reviews", lambda: [review], lambda event: False)
        assert await listed(inbox) == ["review-Bob", second, green]


async def test_a_stuck_task_that_takes_no_reply_has_buttons(tmp_path):
    async with with_inbox(tmp_path) as (room, inbox):
        await room.add("Base", by=OPERATOR)
        await room.add("Top", "Ann", ["1"], by=OPERATOR)
        await room.board.drop(OPERATOR, "1")
        offered = buttons(inbox.find("task-2"))
        assert list(offered) == ["continue", "drop"]
        await room.board.assign(OPERATOR, offered["continue"].id, offered["continue"].owner)
        assert inbox.items() == []
        room.relay.remove("Ann")
        await room.settle()
        assert buttons(inbox.find("task-2"))["assign-bob"].owner == "Bob"


async def test_an_owner_whose_turn_failed_is_listed_once_and_by_its_failure(tmp_path):
    async with with_inbox(tmp_path) as (room, inbox):
        await room.add("Cart", "Bob", by=OPERATOR)
        await room.read("Bob")
        turn = Turn(id="t", agent="Bob", status="error", input="", output="400", started=1)
        inbox.add(happenings.failure_item(turn))
        for _ in range(2):
            await room.board.change(
                SYSTEM,
                lambda change: decisions.owner_idle(change, room.graph["1"], interrupted=False),
            )
        assert await listed(inbox) == ["turn-Bob"]
        inbox.dismiss("turn-Bob")
        assert await listed(inbox) == ["task-1"]
        assert list(buttons(inbox.find("task-1"))) == ["done"]
