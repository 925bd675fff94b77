"""Defines the actions that decide requests and keep rules."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from control_room.actions.action import Action, Row
from control_room.model import (
    AuditEntry,
    Json,
    KeptRule,
)


class Decided(Struct, frozen=True, omit_defaults=True):
    id: str
    decision: Literal["allow", "deny"]
    rules: list[KeptRule] | None = None


class Approve(Action[Decided]):
    """Allow a request."""

    id: str
    input: Json | None = None
    """The whole input, to run instead of the request's own."""
    always: bool = False
    """Also keep `rules` that cover it: by default the narrowest, and only for its agent."""
    rules: tuple[str, ...] = ()
    everyone: bool = False


class Deny(Action[Decided]):
    """Deny a request."""

    id: str
    reason: str | None = None


class OfferRules(Action[list[tuple[str, ...]]]):
    """List the sets of rules that would allow a request and its like. The last is the default."""

    id: str


class FindDecision(Action[AuditEntry | None]):
    """Return the audit log's entry for a request, or None if it has none."""

    id: str


class RevokeRule(Action[list[KeptRule]]):
    """Remove kept rules, by id or by text."""

    rule: str


ROWS = (
    Row("approve", Approve, about="request", cli="approve"),
    Row("deny", Deny, about="request", cli="deny"),
    Row("offers", OfferRules, about="request"),
    Row("decision", FindDecision, about="nobody"),
    Row("revoke", RevokeRule, cli="rules revoke"),
)
