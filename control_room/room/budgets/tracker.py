"""Keeps the accounts, and holds agents that have reached a budget until the operator raises it.

The question is a request in the ordinary queue, so it reaches every surface that requests do.
"""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

import msgspec

from control_room.agents.agent import Agent
from control_room.agents.meter import Meter, MeterState
from control_room.agents.roster import Roster
from control_room.agents.usage import ModelCall, Tokens
from control_room.base.background import Tasks, Warn
from control_room.base.errors import RoomError
from control_room.base.lifetime import Lifetime
from control_room.config.current import CurrentSettings
from control_room.model import BUDGET, SYSTEM, Decision, Request, new_id
from control_room.model.events import (
    BudgetReached,
    Event,
    Events,
    Notice,
    SettingsChanged,
    SpendingChanged,
    TeamChanged,
)
from control_room.model.spending import NEAR, UNITS, Account, Spent, Unit, amount, spent_of, total
from control_room.store.store import Store
from control_room.vendors import CLIS

_ROOM = "*"


class _Books(msgspec.Struct):
    spent: dict[str, Spent] = {}
    """By agent, those that have left included."""
    raised: dict[str, tuple[float | None, float]] = {}
    """For `NAME unit`, the limit in the file and the one that replaced it."""
    meters: dict[str, MeterState] = {}


class BudgetTracker:
    def __init__(
        self,
        roster: Roster,
        settings: CurrentSettings,
        store: Store,
        events: Events,
        lifetime: Lifetime,
        tasks: Tasks,
        warn: Warn,
        ask: Callable[[Request], Awaitable[Decision]],
    ) -> None:
        self._roster = roster
        self._settings = settings
        self._store = store
        self._events = events
        self._lifetime = lifetime
        self._tasks = tasks
        self._warn = warn
        self._ask_operator = ask
        self._books = _Books()
        self._meters: dict[str, Meter] = {}
        self._opened = False
        self._asking: dict[str | None, asyncio.Task[None]] = {}
        self._warned: set[tuple[str | None, float]] = set()
        self._changed = asyncio.Event()

    async def open(self, *, fresh: bool) -> None:
        """Load the accounts, and charge what the last room's agents used after its last look."""
        if fresh:
            self._store.set_fact("spending", self._books)
        else:
            self._books = await self._store.fact_as(_Books, "spending", {})
        for name in list(self._books.meters):
            await self.meter(name).read()
        self._opened = True
        self._events.subscribe(self._follow)

    async def close(self) -> None:
        """Close the meters that no agent has closed, which are those of agents that have left."""
        for meter in list(self._meters.values()):
            await meter.close()

    def meter(self, name: str) -> Meter:
        if name not in self._meters:
            state = self._books.meters.get(name, MeterState())
            self._meters[name] = Meter(name, self, state)
        return self._meters[name]

    def charge(self, name: str, calls: Sequence[ModelCall], price_keys: Sequence[str]) -> None:
        """Add requests to an agent's account."""
        tokens = sum((call.tokens for call in calls), Tokens())
        self._books.spent[name] = self._spent(name) + self._priced(tokens, price_keys)

    def reprice(self, name: str, tokens: Tokens, price_keys: Sequence[str], dollars: float) -> None:
        """Replace the estimate for tokens that were charged with the cost that the CLI reports."""
        estimate = self._priced(tokens, price_keys)
        change = Spent(dollars=dollars - (estimate.dollars or 0), unpriced=-estimate.unpriced)
        spent = self._spent(name) + change
        # The prices may have been changed during the run.
        self._books.spent[name] = msgspec.structs.replace(spent, unpriced=max(0, spent.unpriced))

    async def save(self, name: str, state: MeterState) -> None:
        """Store the accounts and a meter's state in one write, and hold whoever is over budget."""
        if state == MeterState(price_keys=state.price_keys):  # There is nothing to carry on with.
            self._books.meters.pop(name, None)
        else:
            self._books.meters[name] = state
        write = self._store.set_fact("spending", self._books)
        if self._opened and not self._lifetime.stopping:
            self._review()
        await asyncio.wait([write])  # The store keeps a write that fails, and tries it again.

    def accounts(self) -> list[Account]:
        """The room's first."""
        names = [a.name for a in self._roster if not a.plain] + list(self._books.spent)
        own = [self._account(name, self._spent(name)) for name in dict.fromkeys(names)]
        return [self._account(None, total(account.spent for account in own)), *own]

    async def wait_until_within_budget(self, agent: Agent) -> None:
        """Wait until neither the agent nor the room is over budget."""
        if self._limits(None) or self._limits(agent.name):
            meter = self.meter(agent.name)
            await meter.let_cli_write()
            await meter.read()
        while agent.over_budget:
            await self._changed.wait()

    async def set_limit(self, name: str | None, unit: Unit, limit: float) -> None:
        """It holds until the file's own limit changes, or the room starts afresh."""
        if not (math.isfinite(limit) and limit >= 0):
            raise RoomError(f"A budget is a number of {unit}, 0 or more.")
        name = name and self._roster[name].name
        self._books.raised[f"{name or _ROOM} {unit}"] = self._configured(name, unit), limit
        write = self._store.set_fact("spending", self._books)
        if (asking := self._asking.pop(name, None)) and asking is not asyncio.current_task():
            asking.cancel()
        self._review()
        await write

    def _spent(self, name: str) -> Spent:
        return self._books.spent.get(name, Spent())

    def _account(self, name: str | None, spent: Spent) -> Account:
        return Account(agent=name, spent=spent, limits=self._limits(name))

    def _configured(self, name: str | None, unit: Unit) -> float | None:
        agent = self._roster.find(name or "")
        budget = self._settings.value.budget if name is None else agent and agent.settings.budget
        limit: float | None = getattr(budget, unit, None)
        return limit

    def _limits(self, name: str | None) -> dict[Unit, float]:
        limits: dict[Unit, float] = {}
        for unit in UNITS:
            limit, raised = (
                self._configured(name, unit),
                self._books.raised.get(f"{name or _ROOM} {unit}"),
            )
            if (limit := raised[1] if raised and raised[0] == limit else limit) is not None:
                limits[unit] = limit
        return limits

    def _priced(self, tokens: Tokens, price_keys: Sequence[str]) -> Spent:
        prices = self._settings.value.prices
        price = next((prices[key] for key in price_keys if key in prices), None)
        return spent_of(tokens.usage(), (price.input, price.output) if price else None)

    def _awaiting_cost(self, name: str | None) -> int:
        """Return how many of an account's tokens a headless CLI will put a price on."""
        states = [
            state
            for owner, state in self._books.meters.items()
            if name in (None, owner)
            and state.cost_before is not None
            and any(CLIS[key].reports_cost for key in state.price_keys if key in CLIS)
        ]
        return sum(self._priced(s.launch_tokens, s.price_keys).unpriced for s in states)

    def _follow(self, event: Event) -> None:
        if isinstance(event, TeamChanged | SettingsChanged):
            self._review()

    def _review(self) -> None:
        accounts = self.accounts()
        present = [a for a in accounts if a.agent is None or self._roster.find(a.agent)]
        over = {account.agent: account for account in present if account.used >= 1}
        for agent in self._roster:
            if (
                held := not agent.plain and (None in over or agent.name in over)
            ) != agent.over_budget:
                agent.over_budget = held
                agent.refresh()
        for name in self._asking.keys() - over.keys():
            self._asking.pop(name).cancel()
        for account in present:
            self._remark(account)
        self._changed.set()
        self._changed = asyncio.Event()
        self._events.emit(SpendingChanged())

    def _remark(self, account: Account) -> None:
        name = account.agent
        blind = "dollars" in account.limits and account.spent.unpriced > self._awaiting_cost(name)
        text = f"{name or 'The room'} has a budget in dollars, but not every price is known."
        text += " Add `prices:`, or a budget in tokens."
        self._warn(f"prices:{name}", text if blind else None)
        if account.used >= 1 and name not in self._asking:
            self._asking[name] = self._tasks.start(self._ask(account))
            self._events.emit(BudgetReached(name, account.describe()))
        elif (
            NEAR <= account.used < 1
            and (key := (name, account.limits[account.tightest])) not in self._warned
        ):
            self._warned.add(key)
            self._events.emit(Notice(account.describe(), "warning"))

    async def _ask(self, account: Account) -> None:
        """After a denial the task stays listed, so the question is not put again."""
        unit, name = account.tightest, account.agent
        offer = max(account.limits[unit], getattr(account.spent, unit)) * 1.5
        offer = math.ceil(offer) if unit == "tokens" else math.ceil(offer * 100) / 100
        why = f"{account.describe()} Messages and tool calls wait."
        why += f" Approve to raise the budget to {amount(offer, unit)}."
        request = Request(
            id=new_id(),
            agent=name or SYSTEM,
            tool=BUDGET,
            input={unit: offer},
            created=time.time(),
            why=why,
        )
        retry_until_stored, ask = self._store.retry_until_stored, self._ask_operator
        while (decision := await retry_until_stored(partial(ask, request))).behavior == "withdrawn":
            request = msgspec.structs.replace(request, id=new_id())  # Its agent was restarted.
        if decision.behavior == "allow":
            wanted = (decision.input or {}).get(unit, offer)
            valid = isinstance(wanted, int | float) and math.isfinite(wanted) and wanted >= 0
            await self.set_limit(name, unit, wanted if valid else account.limits[unit])
