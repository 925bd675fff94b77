"""Defines the commands on rules and on the audit log."""

from __future__ import annotations

import json
import os
import time
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from control_room.actions.headings import Heading
from control_room.base.errors import UsageError
from control_room.base.paths import RoomPaths
from control_room.base.text import count, decode, suggestion, visible
from control_room.cli import finding
from control_room.cli.client import Client
from control_room.cli.group import chosen_file, command, json_object, json_option, room
from control_room.cli.listing import under
from control_room.cli.output import print_json, print_table

if TYPE_CHECKING:
    from control_room.config.permissions import Permissions
    from control_room.config.settings import Settings
    from control_room.model import KeptRule


@click.group()
def rules() -> None:
    """List, try and revoke rules."""


def rules_in_force() -> tuple[RoomPaths, Settings, list[KeptRule]]:
    """Return the running room's rules, or else those that it would start with."""
    import msgspec

    from control_room.config.load import load
    from control_room.config.settings import Settings
    from control_room.model import KeptRule
    from control_room.store.peek import peek_fact

    paths = finding.configured_room(chosen_file())
    if (client := Client(paths)).running:
        found = client.call("rules")
        settings, kept = msgspec.convert(found["settings"], Settings), found["kept"]
    else:
        settings, kept = load(paths), peek_fact(paths.database, "rules") or []
    return paths, settings, msgspec.convert(kept, list[KeptRule])


def _for_agent(agent: str | None) -> tuple[RoomPaths, str, Permissions, bool, str | None]:
    """Return the paths, and an agent's folder and rules, whether it is confined, and its CLI.

    Without an agent they are the room's, as they would bind Claude Code.
    """
    from control_room.agents.sandbox.support import why_unconfined
    from control_room.permissions import policy

    paths, settings, kept = rules_in_force()
    name = next((n for n in settings.agents if n.casefold() == (agent or "").casefold()), "")
    if agent and not name:
        raise UsageError(
            f"No agent is called {agent!r}.{suggestion(agent, settings.agents)} "
            f"The agents are: {', '.join(settings.agents)}."
        )
    own = settings.agents.get(name)
    folder = str(own.folder(paths.root) if own else paths.root)
    confined = settings.sandbox_of(own) is not None
    if own and confined:
        confined = why_unconfined(own, {**os.environ, **own.env}, Path(folder)) is None
    permissions = policy.permissions_of(name, own, settings, kept)
    return paths, folder, permissions, confined, own.cli if own else None


_agent_option = click.option("--agent", help="Add this agent's own rules, and use its folder.")


@command("test")
@click.argument("tool")
@click.argument("input", metavar="JSON")
@_agent_option
@json_option
def test(tool: str, input: str, agent: str | None, as_json: bool) -> None:
    """Say what the rules make of a call, and why. It needs no running room."""
    from control_room.permissions import replay as recorded

    fields = json_object(input, "The input")
    paths, folder, permissions, confined, cli = _for_agent(agent)
    call = recorded.RecordedCall(tool, fields)
    (verdict,) = recorded.replay([call], permissions, paths, folder, confined=confined, cli=cli)
    if as_json:
        print_json({"decision": verdict.decision, "rule": verdict.rule, "why": verdict.why})
    else:
        print(visible(f"{verdict.decision}: {verdict.why}"))


@command()
@click.argument("source", metavar="FILE", type=click.File("rb"))
@click.option("--learn", is_flag=True, help='Take the default "always" offer after each ask.')
@_agent_option
@json_option
def replay(source: BinaryIO, learn: bool, agent: str | None, as_json: bool) -> None:
    """Judge a file of calls, with {tool, input, cwd} on each line. Nothing is run or kept."""
    from control_room.permissions import replay as recorded

    try:
        calls = recorded.read_calls(decode(source.read()))
    except ValueError as error:
        raise UsageError(f"The calls cannot be read: {error}") from None
    paths, folder, permissions, confined, cli = _for_agent(agent)
    verdicts = list(
        recorded.replay(calls, permissions, paths, folder, learn=learn, confined=confined, cli=cli)
    )
    if as_json:
        print_json([{"decision": v.decision, "rule": v.rule, "why": v.why} for v in verdicts])
        return
    for number, verdict in enumerate(verdicts, start=1):
        print(visible(f"{number} {verdict.decision}: {verdict.why}"))
    totals = Counter(v.decision if v.rule else "none" for v in verdicts)
    print(
        f"{count(len(calls), 'call')}: {totals['allow']} allowed, {totals['deny']} denied, "
        f"{totals['ask']} asked by a rule, {totals['none']} left to the CLI."
    )


@command()
@click.argument("name", required=False)
@json_option
def explain(name: str | None, as_json: bool) -> None:
    """Print what a named set of rules holds. Without NAME, list the sets."""
    from control_room.rules.sets import SETS

    if name is None:
        rows = [(each.name, each.summary) for each in SETS.values()]
        if as_json:
            print_json([{"name": name, "summary": summary} for name, summary in rows])
        else:
            print_table(("SET", "COVERS"), rows, "")
        return
    found = next((each for each in SETS.values() if each.name.lower() == name.lower()), None)
    if found is None:
        raise UsageError(
            f"No set is called {name!r}.{suggestion(name, SETS)} The sets are: {', '.join(SETS)}."
        )
    if as_json:
        print_json({"name": found.name, "summary": found.summary, "rules": found.lines()})
    else:
        print("\n  ".join([f"{found.name}: {found.summary}", *found.lines()]))


@command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the rules. Those with an id were added by `always`, and can be revoked."""
    _, settings, kept = rules_in_force()
    owners = {None: settings.permissions} | {n: a.permissions for n, a in settings.agents.items()}
    found: list[dict[str, Any]] = [
        {"id": None, "decision": decision, "rule": rule, "agent": owner}
        for owner, permissions in owners.items()
        for decision in ("deny", "ask", "allow")
        for rule in getattr(permissions, decision)
    ]
    found += [{"id": k.id, "decision": "allow", "rule": k.rule, "agent": k.agent} for k in kept]
    if as_json:
        print_json(found)
        return
    rows = [(r["id"] or "(file)", r["decision"], r["agent"] or "all", r["rule"]) for r in found]
    print_table(("ID", "DECISION", "AGENT", "RULE"), rows, "There are no rules.")


@command()
@click.argument("rule", metavar="ID_OR_RULE")
@json_option
def revoke(rule: str, as_json: bool) -> None:
    """Remove a rule that `always` added."""
    gone = room().call("revoke", rule=rule)
    if as_json:
        print_json(gone)
        return
    for kept in gone:
        print(visible(f"Revoked {kept['rule']} for {kept['agent'] or 'all agents'}."))


@command()
@click.argument("words", nargs=-1)
@click.option("--agent", help="Only this agent's.")
@click.option("--limit", type=click.IntRange(0, 1 << 31), default=200, help="How many; 0 is all.")
@json_option
def audit(words: tuple[str, ...], agent: str | None, limit: int, as_json: bool) -> None:
    """List the latest decisions that hold every one of WORDS, oldest first."""
    found = room().call("audit", limit=limit, search=" ".join(words), agent=agent)
    if as_json:
        print_json(found)
    else:
        header = ("ID", "WHEN", "AGENT", "DECISION", "BY", "TOOL", "INPUT")
        print_table(header, map(_row, found), "No decisions match.")


def _row(entry: dict[str, Any]) -> tuple[str, ...]:
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry["decided"]))
    by = " ".join(filter(None, (entry["by"], entry["surface"], entry["rule"])))
    shown = json.dumps(entry["input"], ensure_ascii=False)
    if entry["edited_input"] is not None:
        shown += f"\nedited to {json.dumps(entry['edited_input'], ensure_ascii=False)}"
    if entry["reason"]:
        shown += f"\n{entry['reason']}"
    return entry["id"], when, entry["agent"], entry["decision"], by, entry["tool"], shown


for each in (list_, test, replay, explain, revoke):
    rules.add_command(each)
COMMANDS = [*under(Heading.SET_UP, rules), *under(Heading.HISTORY, audit)]
