"""Keeps the accounts, and holds agents that have reached a budget until the operator raises it.

The question is a request in the ordinary queue, so it reaches every surface that requests do.
"""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Sequence
from datetime import date, datetime, timedelta
from functools import partial

import msgspec

from control_room.agents.agent import Agent
from control_room.agents.meter import Meter, MeterState
from control_room.agents.roster import Roster
from control_room.agents.usage import ModelCall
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
    TaskChanged,
    TeamChanged,
)
from control_room.model.spending import (
    NEAR,
    UNITS,
    Account,
    Charge,
    ChargeGroup,
    ContextUse,
    Spent,
    Tokens,
    Unit,
    amount,
    day_of,
    total,
)
from control_room.model.tasks import Task
from control_room.room.budgets.charge_totals import ChargeTotals
from control_room.room.budgets.charging import TaskFinder, corrections, merged
from control_room.room.budgets.list_prices import ListPrices
from control_room.room.budgets.pricing import priced, size_step
from control_room.store import charges
from control_room.store.store import Store
from control_room.vendors import CLIS

_ROOM = "*"

_GROWTH = Tokens(input=100_000)
"""How far the newest requests are taken to outgrow the earlier ones, at most."""


class _Stored(msgspec.Struct):
    spent: dict[str, Spent] = {}
    """The totals by agent that an earlier version stored, which cannot be priced again."""
    period: int = 0
    """How often the room has started afresh. Accounts hold the charges of this period."""
    runs: dict[str, list[Charge]] = {}
    """The charges of each headless run whose CLI may yet report what it cost."""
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
        current_task: Callable[[str], Task | None],
    ) -> None:
        self._roster = roster
        self._settings = settings
        self._store = store
        self._events = events
        self._lifetime = lifetime
        self._tasks = tasks
        self._warn = warn
        self._ask_operator = ask
        self._stored = _Stored()
        self._list_prices = ListPrices(store, tasks, warn, self._price_again)
        self._totals = ChargeTotals(self.price, 0)
        self._task_finder = TaskFinder(current_task)
        self._unsaved: list[Charge] = []
        self._meters: dict[str, Meter] = {}
        self._opened = False
        self._asking: dict[str | None, asyncio.Task[None]] = {}
        self._warned: set[tuple[str | None, float]] = set()
        self._changed = asyncio.Event()

    async def open(self, *, fresh: bool) -> None:
        """Load the accounts, and charge what the last room's agents used after its last look."""
        self._stored = await self._store.fact_as(_Stored, "spending", {})
        if fresh:
            self._stored = _Stored(period=self._stored.period + 1)
            self._write()
        await self._list_prices.open()
        period, today = self._stored.period, day_of(time.time())
        days = await self._store.run(partial(charges.by_day, period=period, today=today))
        self._totals = ChargeTotals(self.price, period)
        self._totals.add(days)
        self._list_prices.want(charge.group.model for charge in days)
        for name in list(self._stored.meters):
            await self.meter(name).read()
        self._opened = True
        self._events.subscribe(self._follow)
        self._tasks.start(self._announce_new_days())

    async def close(self) -> None:
        """Close the meters that no agent has closed, which are those of agents that have left."""
        for meter in list(self._meters.values()):
            await meter.close()

    def meter(self, name: str) -> Meter:
        if name not in self._meters:
            state = self._stored.meters.get(name, MeterState())
            self._meters[name] = Meter(name, self, state)
        return self._meters[name]

    def charge(self, name: str, calls: Sequence[ModelCall], price_keys: Sequence[str]) -> None:
        """Add requests to an agent's account."""
        new = [self._charge_for(name, call, price_keys) for call in calls]
        state = self._stored.meters.get(name)
        if state is None or state.cost_before is not None:
            self._stored.runs[name] = merged([*self._stored.runs.get(name, []), *new])
        self._add(new)

    def reprice(self, name: str, price_keys: Sequence[str], dollars: float) -> None:
        """Replace the estimate for a headless run with the cost that the CLI reports."""
        no_tokens = self._charge_for(name, ModelCall("", time.time(), None, Tokens()), price_keys)
        self._add(corrections(self._stored.runs.pop(name, [no_tokens]), dollars))

    def price(self, charge: Charge) -> Spent:
        """Return what a charge costs at the present prices."""
        return priced(charge, self._settings.value.prices, self._list_prices.known)

    async def prices_settled(self, timeout: float | None = None) -> None:
        """Wait until the list price of every model that was used has been looked up."""
        await self._list_prices.settled(timeout)

    async def save(self, name: str, state: MeterState) -> None:
        """Store the accounts and a meter's state in one write, and hold whoever is over budget."""
        if state == MeterState(price_keys=state.price_keys):  # There is nothing to carry on with.
            self._stored.meters.pop(name, None)
        else:
            self._stored.meters[name] = state
        if not state.launch_tokens:
            self._stored.runs.pop(name, None)
        write = self._write()
        if self._opened and not self._lifetime.stopping:
            self._review()
        await asyncio.wait([write])  # The store keeps a write that fails, and tries it again.

    def accounts(self) -> list[Account]:
        """Return the room's account, and then each agent's."""
        names = [a.name for a in self._roster if not a.plain]
        names += [*self._stored.spent, *self._totals.agents()]
        own = [self._account(name, self._spent(name)) for name in dict.fromkeys(names)]
        return [self._account(None, total(account.spent for account in own)), *own]

    async def wait_until_within_budget(self, agent: Agent) -> None:
        """Wait until neither the agent nor the room is over budget."""
        if self._limits(None) or self._limits(agent.name):
            meter = self.meter(agent.name)
            meter.wake()
            if self._may_have_reached_limit(agent.name, meter):
                await meter.let_cli_write()
                await meter.read()
            if "dollars" in self._limits(None) | self._limits(agent.name):
                await self.prices_settled()
        while agent.over_budget:
            await self._changed.wait()

    def _may_have_reached_limit(self, name: str, meter: Meter) -> bool:
        """Return whether requests that have not been read yet could have used up a budget."""
        largest = meter.largest_request
        if largest is None:
            return True
        unread = ModelCall(
            "", time.time(), largest.model, largest.tokens + largest.tokens + _GROWTH
        )
        margin = self.price(self._charge_for(name, unread, meter.price_keys))
        accounts = [account for account in self.accounts() if account.agent in (None, name)]
        return any(self._account(a.agent, a.spent + margin).used >= 1 for a in accounts)

    async def set_limit(self, name: str | None, unit: Unit, limit: float) -> None:
        """Set a budget, until the file's own limit changes or the room starts afresh."""
        if not (math.isfinite(limit) and limit >= 0):
            raise RoomError(f"A budget is a number of {unit}, 0 or more.")
        name = name and self._roster[name].name
        self._stored.raised[f"{name or _ROOM} {unit}"] = self._configured(name, unit), limit
        write = self._write()
        if (asking := self._asking.pop(name, None)) and asking is not asyncio.current_task():
            asking.cancel()
        self._review()
        await write

    def _spent(self, name: str) -> Spent:
        return self._stored.spent.get(name, Spent()) + self._totals.in_all(name)

    def _account(self, name: str | None, spent: Spent) -> Account:
        return Account(
            agent=name,
            spent=spent,
            limits=self._limits(name),
            today=self._totals.on_day(day_of(time.time()), name),
            context=self._context(name) if name else None,
        )

    def _context(self, name: str) -> ContextUse | None:
        """Return an agent's context. If its CLI names no window, the model's listed one serves."""
        context = self._meters[name].context if name in self._meters else None
        if context is None or context.window:
            return context
        listed = self._list_prices.known.get(context.model or "")
        window = listed.context_window if listed else None
        fits = window is not None and context.tokens <= window
        return msgspec.structs.replace(context, window=window) if fits else context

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
                self._stored.raised.get(f"{name or _ROOM} {unit}"),
            )
            if (limit := raised[1] if raised and raised[0] == limit else limit) is not None:
                limits[unit] = limit
        return limits

    def _charge_for(self, name: str, call: ModelCall, price_keys: Sequence[str]) -> Charge:
        setting, cli = price_keys or ("", "")
        model = call.model if isinstance(call.model, str) else setting
        day, above = day_of(call.time), size_step(call.size or 0)
        group = ChargeGroup(self._stored.period, day, name, model, setting, cli, above)
        return Charge(group, call.tokens, call.time, self._task_finder.task_at(name, call.time))

    def _add(self, new: Sequence[Charge]) -> None:
        self._unsaved += new
        self._totals.add(new)
        if not self._lifetime.stopping:  # The next start looks them up.
            self._list_prices.want(charge.group.model for charge in new)

    def _write(self) -> asyncio.Future[None]:
        new, self._unsaved = self._unsaved, []
        return self._store.save_spending(new, self._stored)

    def _lacks_price(self, account: Account) -> bool:
        """Return whether an account has tokens that neither a list nor a CLI will price."""
        if self._list_prices.pending:
            return False
        names = [account.agent] if account.agent else self._totals.agents()
        running = [charge for name in names for charge in self._stored.runs.get(name, [])]
        reporting = [cli for cli, spec in CLIS.items() if spec.reports_cost]
        awaited = total(self.price(each) for each in running if each.group.cli in reporting)
        return total(map(self._totals.in_all, names)).unpriced > awaited.unpriced

    def _follow(self, event: Event) -> None:
        match event:
            case TeamChanged():
                self._review()
            case SettingsChanged():
                self._price_again()
            case TaskChanged(task):
                self._task_finder.note(task)

    def _price_again(self) -> None:
        self._totals.price_again()
        if self._opened and not self._lifetime.stopping:
            self._review()

    async def _announce_new_days(self) -> None:
        """Tell the views at each midnight, since today's figure starts again."""
        while True:
            midnight = datetime.combine(date.today() + timedelta(days=1), datetime.min.time())
            await asyncio.sleep(midnight.timestamp() - time.time() + 1)
            self._events.emit(SpendingChanged())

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
        blind = "dollars" in account.limits and self._lacks_price(account)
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
        """Ask the operator to raise a budget.

        After a denial this task stays in `_asking`, so the question is not put again.
        """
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
