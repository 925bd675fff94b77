"""Decides an agent's tool call by the rules, and asks the operator about the rest."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from control_room.agents.agent import Agent
from control_room.agents.profile import RuleMatch
from control_room.agents.roster import Roster
from control_room.base import workers
from control_room.base.errors import RoomError
from control_room.base.paths import RoomPaths
from control_room.base.text import excerpt
from control_room.config.current import CurrentSettings
from control_room.config.permissions import Permissions
from control_room.model import (
    BUDGET,
    REACH,
    RULE,
    SYSTEM,
    Decision,
    Json,
    KeptRule,
    Request,
    new_id,
)
from control_room.model.events import Events, RulesChanged
from control_room.permissions import policy
from control_room.permissions.confinement import side_of
from control_room.permissions.queue import RequestQueue
from control_room.store.store import Store
from control_room.vendors import tool_spec

if TYPE_CHECKING:
    from control_room.rules.calls import Call
    from control_room.rules.judge import Verdict

_OWN_OUTBOX = Decision(behavior="allow", by=SYSTEM, message="its own outbox")


class Gate:
    def __init__(
        self,
        requests: RequestQueue,
        roster: Roster,
        store: Store,
        events: Events,
        settings: CurrentSettings,
        paths: RoomPaths,
    ) -> None:
        self._requests = requests
        self._roster = roster
        self._store = store
        self._events = events
        self._settings = settings
        self._paths = paths
        self.kept: list[KeptRule] = []
        """The allow rules that the operator added while answering."""
        self._insisted: set[str] = set()
        """The ids of the open requests that no allow rule may decide."""

    async def open(self) -> None:
        self.kept = await self._store.fact_as(list[KeptRule], "rules", [])

    # For agents

    async def check_rules(self, agent: Agent, tool: str, input: Json, cwd: str) -> RuleMatch | None:
        request = await self._placed(_request(agent.name, tool, input, cwd))
        bound, leaves = self._permissions(agent.name), request.sandbox == "outside"
        if not (bound.deny or bound.ask or agent.confinement.limits):
            return None
        verdict = await self.judge(request)
        if leaves and verdict and verdict.decision == "ask":
            # The CLI's own allow rules and modes must not let it out unasked.
            return RuleMatch("ask", verdict.why)
        if verdict is None or verdict.rule is None or verdict.decision == "allow":
            return None
        if verdict.decision == "ask":
            return RuleMatch("ask", verdict.why)
        return RuleMatch(
            "deny", (await self._requests.record(request, _ruling(verdict))).explanation()
        )

    async def allow_by_rule(
        self, who: str, tool: str, input: Json, cwd: str, subagent: str | None
    ) -> bool:
        """Record a call as allowed if the rules allow it, and return whether they do."""
        request = await self._placed(_request(who, tool, input, cwd, subagent))
        verdict = await self.judge(request)
        if verdict is None or verdict.decision != "allow" or not self._decides(verdict, request):
            return False
        await self._requests.record(request, _ruling(verdict))
        return True

    async def ask(
        self,
        who: str,
        tool: str,
        input: Json,
        cwd: str,
        subagent: str | None = None,
        *,
        partial: str = "",
        insist: str = "",
    ) -> Decision:
        """Wait for a decision. `who` is an agent, or a client from outside the room.

        `partial` says, for the card, why the input may be incomplete. `insist` says why a
        person must decide even if an allow rule covers the call.
        """
        request = _request(who, tool, input, cwd, subagent)
        request = await self._placed(replace(request, partial=bool(partial)))
        verdict = await self.judge(request)
        if verdict is None:
            return await self._requests.record(request, _OWN_OUTBOX)
        if verdict.decision == "ask" and (verdict.rule or request.sandbox == "outside"):
            insist = ""  # The room itself made the CLI ask, in `check_rules`.
        if self._decides(verdict, request) and not (insist and verdict.decision == "allow"):
            return await self._requests.record(request, _ruling(verdict))
        agent = self._roster.find(who)
        note = agent.profile.edit_note(tool) if agent and agent.profile else None
        reason = partial or insist
        why = reason or (verdict.why if verdict.rule else await self._near_miss(request, verdict))
        by_hand = bool(insist or verdict.rule or self._needs_a_person(request))
        request = replace(request, by_hand=by_hand or not await self._find_offers(request))
        if insist:
            self._insisted.add(request.id)
        try:
            return await self._requests.ask(replace(request, why=why, note=note))
        finally:
            self._insisted.discard(request.id)

    def withdraw_all(self, who: str, why: str, except_tool: str | None = None) -> None:
        """Withdraw every open request of an agent or client that has gone."""
        self._requests.withdraw_all(who, why, except_tool)

    def hosts_in_rules(self, who: str) -> list[str]:
        """Return each host that one of an agent's allow rules names in full."""
        rules = (rule for rule in self._permissions(who).allow if rule.startswith(f"{REACH}("))
        return [rule[len(REACH) + 1 : -1] for rule in rules if "*" not in rule]

    async def judge_host(self, who: str, host: str) -> str:
        """Return whether the rules say `allow`, `ask` or `deny` to a host for an agent."""
        verdict = await self.judge(_request(who, REACH, {"host": host}, ""))
        return verdict.decision if verdict else "ask"

    async def refuse(self, who: str, command: str, input: Json) -> None:
        """Record that something from a pane tried what only the operator may do."""
        decision = Decision(behavior="deny", by=SYSTEM, message="only the operator may do this")
        await self._requests.record(_request(who, f"control-room {command}", input, ""), decision)

    async def judge(self, request: Request, extra: Sequence[str] = ()) -> Verdict | None:
        """Return the rules' verdict, or None for a write to the agent's own outbox."""
        if request.sandbox is None:
            request = await self._placed(request)
        agent = self._roster.find(request.agent)
        permissions = self._permissions(request.agent) + Permissions(allow=tuple(extra))
        if agent and agent.confinement.limits and request.sandbox is None:
            permissions += policy.for_file_tools(agent.confinement.limits.hide, self._paths.relay)

        def work() -> Verdict | None:
            call = self._call(request)
            if agent and _writes_only_in(agent.outbox, call):
                return None
            return policy.compiled(permissions).judge(call)

        return await workers.RULES.run(work)

    # For the operator

    async def check_edit(self, request: Request, edited: Json) -> None:
        verdict = await self.judge(await self._placed(replace(request, input=edited)))
        if verdict and verdict.decision == "deny":
            raise RoomError(f"{verdict.why} Edit it again, or deny the request.")

    async def offers(self, request: Request) -> list[tuple[str, ...]]:
        """Return the offers for a request, from the narrowest to the default. Raise for none."""
        await self._check_rule_can_allow(request)
        if found := await self._find_offers(request):
            return found
        raise RoomError(
            "No rule can cover this request safely, as happens when a call runs its input or has "
            "many parts. Approve or deny it this once."
        )

    async def _find_offers(self, request: Request) -> list[tuple[str, ...]]:
        own, of_room = self._permissions(request.agent), self._settings.value.permissions
        return await workers.RULES.run(lambda: policy.offers_for(self._call(request), own, of_room))

    async def _near_miss(self, request: Request, verdict: Verdict) -> str | None:
        allow = self._permissions(request.agent).allow
        if not allow:
            return None
        from control_room.rules.near_miss import near_miss

        return await workers.RULES.run(lambda: near_miss(self._call(request), allow, verdict))

    async def _narrowest_rules(self, request: Request) -> tuple[str, ...]:
        from control_room.rules.suggest import narrowest

        await self._check_rule_can_allow(request)
        found = await workers.RULES.run(lambda: narrowest(self._call(request)))
        return found or (await self.offers(request))[0]

    async def _check_rule_can_allow(self, request: Request) -> None:
        verdict = await self.judge(request)
        if verdict and verdict.rule and verdict.decision != "allow":
            raise RoomError(
                f"{verdict.why} That beats any allow rule, so approve or deny it this once. "
                "To stop being asked, change `permissions:` in the file that has the rule."
            )
        if self._needs_a_person(request):
            raise RoomError(
                "No rule can cover this request, since it needs a person every time. "
                "Approve or deny it this once."
            )

    async def allow_always(
        self, request: Request, rules: Sequence[str], decision: Decision, *, everyone: bool
    ) -> list[KeptRule]:
        """Approve a request, keep rules that cover it, and settle whatever else they cover."""
        from control_room.rules.syntax import tidy_all

        if request.partial:
            raise RoomError(
                "No rule can cover a call that the room sees only in part, so decide it by hand."
            )
        try:
            rules = tidy_all(rules) or await self._narrowest_rules(request)
        except ValueError as error:
            raise RoomError(str(error)) from None
        verdict = await self.judge(request, rules)
        if verdict is None or verdict.decision != "allow":
            why = verdict.why if verdict else ""
            raise RoomError(f"That would not allow this request. {why}")
        await self._requests.decide(request.id, replace(decision, rule=verdict.rule))
        agent = None if everyone else request.agent
        added = [KeptRule(id=new_id(), rule=r, agent=agent, created=time.time()) for r in rules]
        known = {(kept.rule, kept.agent) for kept in self.kept}
        await self._keep(self.kept + [new for new in added if (new.rule, new.agent) not in known])
        await self.recheck_open_requests()
        return added

    async def revoke(self, which: str) -> list[KeptRule]:
        """Remove kept rules, by id or by their text."""
        gone = [kept for kept in self.kept if which in (kept.id, kept.rule)]
        if not gone:
            raise RoomError(
                f"No kept rule is {excerpt(which)!r}. `control-room rules list` shows them. "
                "To remove a rule of agents.yaml, edit the file and run `control-room reload`."
            )
        await self._keep([kept for kept in self.kept if kept not in gone])
        return gone

    async def forget(self, agent: str) -> None:
        """Remove a released agent's kept rules, so that the next of its name does not get them."""
        if any(kept.agent == agent for kept in self.kept):
            await self._keep([kept for kept in self.kept if kept.agent != agent])

    async def recheck_open_requests(self) -> None:
        """Decide each open request that the current rules allow or deny."""
        for request in self._requests.pending():
            verdict = await self.judge(request)
            if verdict and self._decides(verdict, request) and self._requests.is_open(request.id):
                await self._requests.decide(request.id, _ruling(verdict))

    def _needs_a_person(self, request: Request) -> bool:
        if request.partial or request.id in self._insisted:
            return True
        return request.tool == BUDGET or tool_spec(request.tool, request.cli).kind == "question"

    def _decides(self, verdict: Verdict, request: Request) -> bool:
        allows = verdict.decision == "allow" and not self._needs_a_person(request)
        return allows or verdict.decision == "deny"

    async def _keep(self, rules: list[KeptRule]) -> None:
        self.kept = rules
        self._events.emit(RulesChanged())
        await self._store.set_fact("rules", rules)

    async def _placed(self, request: Request) -> Request:
        """Return the request, marked with its agent's CLI and whether it stays in a sandbox."""
        agent = self._roster.find(request.agent)
        if agent is None:
            return request
        request = replace(request, cli=request.cli or agent.settings.cli)
        if agent.confinement.limits is None:
            return request
        side = side_of(request.tool, request.input)
        if side == "inside":  # The user may exempt a command while the CLI runs.
            exempt = await workers.RULES.run(agent.confinement.read_exemptions)
            side = side_of(request.tool, request.input, exempt)
        return replace(request, sandbox=side)

    def _permissions(self, who: str) -> Permissions:
        agent = self._roster.find(who)
        own = agent.settings if agent else None
        bound = policy.permissions_of(who, own, self._settings.value, self.kept)
        if agent and own and (agent.workplace or own.headless):
            # The project's own files are still within its reach.
            bound += policy.anchored(bound, own.folder(self._paths.root))
        return bound

    def _call(self, request: Request) -> Call:
        agent = self._roster.find(request.agent)
        paths = self._paths
        folder = agent.cwd if agent else str(paths.root)
        return policy.call_of(
            paths, folder, request.tool, request.input, request.cwd, request.sandbox, request.cli
        )


def _request(who: str, tool: str, input: Json, cwd: str, subagent: str | None = None) -> Request:
    now = time.time()
    return Request(
        id=new_id(), agent=who, tool=tool, input=input, created=now, cwd=cwd, subagent=subagent
    )


def _ruling(verdict: Verdict) -> Decision:
    if verdict.decision == "allow":
        return Decision(behavior="allow", by=RULE, rule=verdict.rule)
    return Decision(behavior="deny", by=RULE, rule=verdict.rule, message=verdict.why)


def _writes_only_in(folder: Path, call: Call) -> bool:
    parsed = call.parse()
    if parsed.rule != "Edit" or parsed.doubt:
        return False
    return all(Path(parsed.cwd, path).resolve().parent == folder for path in parsed.subjects)
