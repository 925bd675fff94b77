"""The request queue decides each request once, and only when the answer is stored."""

import asyncio

import pytest

from control_room.base.errors import RoomError
from control_room.model import Decision, Request, new_id
from control_room.permissions import queue
from control_room.store.connection import StoreError
from tests.support.parts import parts

pytestmark = pytest.mark.anyio
ALLOW = Decision(behavior="allow", by="operator", surface="ui")
DENY = Decision(behavior="deny", by="operator", surface="web")


@pytest.fixture
async def room(tmp_path):
    async with parts(tmp_path) as room:
        yield room


def request(agent="Bob"):
    return Request(id=new_id(), agent=agent, tool="Bash", input={"command": "ls"}, created=0)


async def ask(room, agent="Bob"):
    asking = asyncio.create_task(room.requests.ask(request(agent)))
    return asking, (await room.next_request()).id


async def test_of_two_answers_at_once_the_first_counts_and_the_second_is_told(room):
    asking, id = await ask(room)
    answers = (room.requests.decide(id, decision) for decision in (DENY, ALLOW))
    first, second = await asyncio.gather(*answers, return_exceptions=True)
    assert first is None
    assert "already denied by operator (web)" in str(second)
    assert await asking == DENY == await room.store.decision(id)


async def test_an_asker_that_leaves_withdraws_its_request(room):
    asking, id = await ask(room)
    asking.cancel()
    await asyncio.wait([asking])
    assert room.requests.pending() == []
    with pytest.raises(RoomError, match="was withdrawn"):
        await room.requests.decide(id, ALLOW)


async def test_withdrawing_one_agents_requests_leaves_the_others(room):
    (bobs, _), (anns, id) = await ask(room), await ask(room, "Ann")
    room.requests.withdraw_all("Bob", "Bob has left")
    assert (await bobs).behavior == "withdrawn"
    await room.requests.decide(id, ALLOW)
    assert await anns == ALLOW


async def test_an_answer_that_cannot_be_stored_allows_nothing(room, monkeypatch):
    asking, id = await ask(room)
    failed = asyncio.get_running_loop().create_future()
    failed.set_exception(StoreError("The disk is full."))
    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(room.store, "settle", lambda id, decision: failed)
        await room.requests.decide(id, ALLOW)
    await room.store.caught_up()
    assert not asking.done()
    await room.requests.decide(id, DENY)
    assert await asking == DENY


async def test_an_agent_with_too_many_open_requests_is_denied(room, monkeypatch):
    monkeypatch.setattr(queue, "MAX_OPEN", 1)
    asking, id = await ask(room)
    assert (await room.requests.ask(request())).behavior == "deny"
    await room.requests.decide(id, ALLOW)
    assert await asking == ALLOW
