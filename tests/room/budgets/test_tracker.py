"""The tracker holds whoever is over budget until the operator raises it."""

import asyncio

import pytest

from control_room.agents.meter import MeterState
from control_room.agents.usage import ModelCall, Tokens
from control_room.base.background import Tasks
from control_room.base.lifetime import Lifetime
from control_room.model import Decision
from control_room.room.budgets.tracker import BudgetTracker
from tests.support.parts import parts

pytestmark = pytest.mark.anyio
FILE = """
budget: {tokens: 5000}
prices: {claude: {input: 2, output: 10}}
agents: {Bob: {cli: claude, budget: {tokens: 1000}}, Ann: {cli: claude}}
"""


@pytest.fixture
async def room(tmp_path):
    async with parts(tmp_path, FILE) as room:
        room.tasks = Tasks()
        room.budgets = await start(room)
        yield room
        await room.tasks.close()


async def start(room, fresh=False):
    budgets = BudgetTracker(
        room.roster,
        room.settings,
        room.store,
        room.events,
        Lifetime(),
        room.tasks,
        room.warnings.__setitem__,
        room.requests.ask,
    )
    await budgets.open(fresh=fresh)
    return budgets


async def spend(room, name, **tokens):
    room.budgets.charge(name, [ModelCall("call", 0, None, Tokens(**tokens))], ["claude"])
    await room.budgets.save(name, MeterState())


def held(room):
    return [agent.name for agent in room.roster if agent.over_budget]


async def test_an_agent_at_its_budget_waits_until_the_operator_raises_it(room):
    await spend(room, "Bob", input=999)
    assert held(room) == []
    await spend(room, "Bob", output=1)
    assert held(room) == ["Bob"]
    call = asyncio.create_task(room.budgets.wait_until_within_budget(room.roster["Bob"]))
    request = await room.next_request()
    assert (request.agent, request.input) == ("Bob", {"tokens": 1500})
    assert not call.done()
    await room.requests.decide(request.id, Decision(behavior="allow", by="operator"))
    await call
    assert held(room) == []


async def test_the_rooms_budget_holds_everyone_and_a_denial_is_not_asked_again(room):
    await spend(room, "Ann", input=5000)
    request = await room.next_request()
    await room.requests.decide(request.id, Decision(behavior="deny", by="operator"))
    await spend(room, "Ann", input=1)
    assert held(room) == ["Bob", "Ann"]
    assert room.requests.pending() == []
    await room.budgets.set_limit(None, "tokens", 6000)
    assert held(room) == []


async def test_what_was_spent_is_priced_and_outlasts_the_room_unless_it_starts_afresh(room):
    await spend(room, "Ann", input=1000, output=100)
    whole = (await start(room)).accounts()[0].spent
    assert (whole.tokens, whole.dollars) == (1100, pytest.approx(0.003))
    assert not (await start(room, fresh=True)).accounts()[0].spent.tokens
