"""The tracker holds whoever is over budget until the operator raises it."""

import asyncio
import time
from datetime import datetime
from unittest import mock

import pytest
from msgspec.structs import replace

from control_room.agents.meter import MeterState
from control_room.agents.usage import ModelCall
from control_room.base.background import Tasks
from control_room.base.lifetime import Lifetime
from control_room.config.spending import Budget, Price
from control_room.model import Decision
from control_room.model.events import SettingsChanged, TaskChanged
from control_room.model.spending import Spent, Tokens
from control_room.model.tasks import Task
from control_room.room.board.graph import TaskGraph
from control_room.room.budgets import list_prices
from control_room.room.budgets.costs import Costs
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
        room.tasks, room.graph = Tasks(), TaskGraph()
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
        room.graph.current,
    )
    await budgets.open(fresh=fresh)
    return budgets


async def spend(room, name, model=None, at=None, state=None, **tokens):
    used = Tokens(**tokens)
    call = ModelCall("call", at or time.time(), model, used, used.total - used.output)
    room.budgets.charge(name, [call], ["", room.roster[name].settings.cli])
    await room.budgets.save(name, state or MeterState())


def dollars(room):
    return room.budgets.accounts()[0].spent.dollars


def set_prices(room, **prices):
    room.settings.value = replace(room.settings.value, prices=prices)
    room.events.emit(SettingsChanged())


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


async def test_list_prices_need_no_set_up_go_by_the_request_and_are_kept(room):
    """Claude Sonnet 4.5 lists at $3, $0.30, $3.75 and $15, and $6 for input above 200,000."""
    room.settings.value = replace(room.settings.value, budget=Budget(dollars=2))
    set_prices(room)
    model = "claude-sonnet-4-5-20250929"
    await spend(room, "Ann", model, input=150_000)
    await spend(room, "Ann", model, cache_read=100_000, cache_write=40_000, output=10_000)
    assert room.warnings["prices:None"] is None
    await room.budgets.prices_settled()
    assert dollars(room) == pytest.approx(0.45 + 0.03 + 0.15 + 0.15)
    await spend(room, "Ann", model, input=250_000)
    assert dollars(room) == pytest.approx(0.78 + 1.5)
    assert held(room) == ["Bob", "Ann"]
    with mock.patch.object(list_prices, "_LOOKUP", ["false"]):
        room.budgets = await start(room)
        assert dollars(room) == pytest.approx(2.28)
        await spend(room, "Ann", "home-made", input=5)
        await room.budgets.prices_settled()
    assert "home-made could not be looked up" in room.warnings["list prices"]
    assert "not every price is known" in room.warnings["prices:None"]
    assert room.budgets.accounts()[0].spent.shown("dollars") == "at least $2.28"
    set_prices(room, **{model: Price(input=1, output=0, cache_read=0)})
    assert dollars(room) == pytest.approx(0.44)


async def test_a_price_applies_backwards_and_the_last_releases_totals_still_count(room):
    old = {"spent": {"Gone": {"tokens": 30, "dollars": 1.0, "unpriced": 0}}, "raised": {}}
    await room.store.set_fact("spending", old)
    room.budgets = await start(room)
    set_prices(room)
    await spend(room, "Ann", at=datetime(2020, 1, 1).timestamp(), input=1000)
    await spend(room, "Ann", cache_read=500)
    assert room.budgets.accounts()[0].spent == Spent(tokens=1530, dollars=1, unpriced=1500)
    set_prices(room, claude=Price(input=1000, output=0))
    assert dollars(room) == 2.5
    assert room.budgets.accounts()[0].today == Spent(tokens=500, dollars=0.5)
    assert (await start(room, fresh=True)).accounts()[0].today.dollars == 0.5


async def test_a_tasks_cost_includes_its_last_reply_and_the_clis_own_figure(room):
    now = time.time()
    task = Task(id="1", title="Cart", owner="Ann", added_by="operator", created=0, began=now - 9)
    room.graph.put([replace(task, status="doing")])
    running = MeterState(launch_tokens=Tokens(input=1), cost_before=0)
    await spend(room, "Ann", at=now - 20, state=running, input=1000)
    await spend(room, "Ann", at=now - 5, state=running, input=1000)
    room.graph.put([done := replace(task, status="done", ended=now - 1)])
    room.events.emit(TaskChanged(done))
    await spend(room, "Ann", at=now - 2, state=running, input=1000)
    await spend(room, "Ann", at=now, state=running, input=1000)
    costs = Costs(room.store, room.budgets, room.graph.find)
    assert [cost.spent for cost in await costs.of_latest_tasks(0)] == [
        Spent(tokens=2000, dollars=0.004)
    ]
    assert await costs.by_agent(now - 3) == {"Ann": Spent(tokens=2000, dollars=0.004)}
    room.budgets.reprice("Ann", ["", "claude"], 8.0)
    await room.budgets.save("Ann", MeterState())
    set_prices(room)
    assert (await start(room)).accounts()[0].spent == Spent(tokens=4000, dollars=8)
    assert (await costs.of_tasks(["1"]))[0].spent == Spent(tokens=2000, dollars=4)
