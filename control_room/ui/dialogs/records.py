"""Shows the audit log, and the rules in force."""

from __future__ import annotations

import time
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from control_room.actions.subjects.requests import RevokeRule
from control_room.cards.summary import request_of, sentence
from control_room.model import AuditEntry
from control_room.model.events import Notice, RequestSettled, RulesChanged, SettingsChanged
from control_room.ui import card
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.dialog import Confirm
from control_room.ui.dialogs.finder import Finder
from control_room.ui.dialogs.reader import Reader, laid_out
from control_room.ui.highlight import revealed, spans
from control_room.ui.lines import Line, Span, clock, one_line, paragraphs, spread

_RULE_STYLES = {"allow": "success", "ask": "warning", "deny": "error"}


class _ListedRule(NamedTuple):
    decision: str
    rule: str
    agent: str | None
    id: str | None = None

    @property
    def whom(self) -> str:
        return self.agent or "all agents"

    def matches(self, query: str) -> bool:
        text = f"{self.decision} {self.rule} {self.whom}".casefold()
        return all(word in text for word in query.casefold().split())


async def browse_audit(ui: ScreenContext) -> None:
    """List the latest decisions. Enter shows one in full."""

    async def find(query: str) -> dict[str, AuditEntry]:
        return {entry.id: entry for entry in reversed(await ui.room.history.audit(500, query))}

    async def read(entry: AuditEntry) -> None:
        await Reader(ui, f"Decision {entry.id}", laid_out(partial(_in_full, entry))).open()

    await Finder(
        ui, "Audit log", find=find, show=_row, choose=read, follows=(RequestSettled,)
    ).open()


def _by(entry: AuditEntry) -> str:
    """Return who decided, where, and by which rule."""
    how = " ".join(filter(None, (entry.by, entry.surface and f"({entry.surface})", entry.rule)))
    return one_line(how) if entry.edited_input is None else f"{one_line(how)}, edited"


def _row(entry: AuditEntry, width: int) -> list[Line]:
    outcome = card.OUTCOMES[entry.decision]
    left = [
        Span(f"{clock(entry.decided)} ", "muted"),
        outcome._replace(text=outcome.text.ljust(12)),
    ]
    left += spans(sentence(request_of(entry), entry.edited_input))
    return [spread(left, [Span(f" {_by(entry)[: width // 3]}", "muted")], width)]


def _in_full(entry: AuditEntry, width: int) -> list[Line]:
    request = request_of(entry)
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.decided))
    rows = [[card.OUTCOMES[entry.decision], Span(f"by {_by(entry)}, {when}")]]
    rows += paragraphs(entry.reason, width, "muted") if entry.reason else []
    rows += [[], card.headline(request), *card.body(request, width)]
    if entry.edited_input is not None:
        edited = replace(request, input=entry.edited_input)
        rows += [[], [Span("As edited", "warning bold")], *card.body(edited, width)]
    return rows


async def browse_rules(ui: ScreenContext) -> None:
    """List the rules. Enter offers to revoke one that the operator added."""
    room = ui.room

    async def find(query: str) -> dict[str, _ListedRule]:
        listed = [_ListedRule("allow", k.rule, k.agent, k.id) for k in room.kept_rules()]
        own = [(agent.name, agent.settings.permissions) for agent in room.agents()]
        listed += [
            _ListedRule(decision, rule, owner)
            for owner, permissions in [(None, room.settings.permissions), *own]
            for decision in ("deny", "ask", "allow")
            for rule in getattr(permissions, decision)
        ]
        return {str(rule): rule for rule in listed if rule.matches(query)}

    def show(rule: _ListedRule, width: int) -> list[Line]:
        left = [Span(f"{rule.decision:6}", _RULE_STYLES[rule.decision]), *revealed(rule.rule)]
        source = "added by you" if rule.id else "from the file"
        return [spread(left, [Span(f" {rule.whom} · {source}", "muted")], width)]

    async def revoke(rule: _ListedRule) -> None:
        id = rule.id
        if id is None:
            ui.toast(Notice("To remove this rule, edit the room's file and reload it."))
            return
        text = f"{rule.rule} will be asked about again."
        await Confirm(ui, "Revoke?", text, "revoke", lambda: ui.ask_for(RevokeRule(id))).open()

    follows = (RulesChanged, SettingsChanged)
    await Finder(
        ui, "Rules", find=find, show=show, choose=revoke, verb="revoke", follows=follows
    ).open()
