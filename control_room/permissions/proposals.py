"""Proposes allow rules from what the operator has approved, according to the audit log."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from control_room.config.permissions import Permissions
from control_room.model import BUDGET, OPERATOR, AuditEntry
from control_room.permissions import policy
from control_room.rules.calls import Call
from control_room.rules.suggest import Offer
from control_room.vendors import tool_spec

Context = Callable[[AuditEntry], tuple[Call, Permissions]]
"""Returns an entry's call, and the rules that bind its agent today."""


@dataclass(frozen=True)
class Proposal:
    """Holds rules that go together, and how many prompts they would have saved."""

    rules: Offer
    saved: int


def propose(
    entries: Iterable[AuditEntry], context: Context, of_room: Permissions, least: int
) -> list[Proposal]:
    """Return the default offers that would have saved at least `least` prompts, best first.

    An offer is left out if it would have allowed a call that the operator denied or edited.
    """
    approved: Counter[Offer] = Counter()
    refused: list[tuple[Call, Permissions]] = []
    for entry in filter(_was_a_prompt, entries):
        call, own = context(entry)
        verdict = policy.compiled(own).judge(call)
        if verdict.rule:
            continue
        if entry.decision == "deny" or entry.edited_input not in (None, entry.input):
            refused.append((call, own))
        elif offers := policy.offers_for(call, own, of_room):
            approved[tuple(sorted(offers[-1]))] += 1
    proposals = []
    for offer in approved:
        saved = sum(number for other, number in approved.items() if set(other) <= set(offer))
        if approved[offer] >= least and not any(_allows(offer, *each) for each in refused):
            proposals.append(Proposal(offer, saved))
    return sorted(proposals, key=lambda proposal: -proposal.saved)


def _was_a_prompt(entry: AuditEntry) -> bool:
    """Return whether the operator decided a call that a rule could have decided."""
    is_call = entry.tool != BUDGET and tool_spec(entry.tool, entry.cli).kind not in (
        "question",
        "plan",
    )
    return is_call and entry.by == OPERATOR


def _allows(offer: Offer, call: Call, own: Permissions) -> bool:
    return policy.compiled(own + Permissions(allow=offer)).judge(call).decision == "allow"
