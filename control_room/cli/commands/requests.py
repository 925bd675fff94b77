"""Defines the commands that make, list and decide requests."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import click

from control_room.actions.headings import Heading
from control_room.base.errors import UsageError
from control_room.base.text import visible
from control_room.cli import completion, finding
from control_room.cli.group import command, json_object, json_option, room
from control_room.cli.listing import under
from control_room.cli.output import print_json, report, report_table, warn_of_stale


@command()
@click.option("--all", "everywhere", is_flag=True, help="Of every running room.")
@json_option
def pending(everywhere: bool, as_json: bool) -> None:
    """List the requests that wait for a decision, oldest first."""
    if not everywhere:
        _print_requests(room().call("pending"), ["id", "agent", "tool"], as_json)
        return
    with finding.ask_every_room("pending") as answers:
        own = {(r["id"], r["created"]) for _, requests in answers for r in requests}
        found = [
            {"room": paths.name, "config": str(paths.config)} | request
            for paths, requests in answers
            for request in requests
            # A linked room on this machine has answered for itself.
            if (request["id"].rpartition("@")[0], request["created"]) not in own
        ]
        found.sort(key=lambda request: request["created"])
        _print_requests(found, ["config", "id", "agent", "tool"], as_json)


def _print_requests(found: list[dict[str, Any]], keys: list[str], as_json: bool) -> None:
    rows = [(*(r[key] for key in keys), json.dumps(r["input"], ensure_ascii=False)) for r in found]
    report_table(
        found, as_json, [*(key.upper() for key in keys), "INPUT"], rows, "Nothing to approve."
    )
    warn_of_stale(found, as_json)


@command()
@click.argument("id", shell_complete=completion.requests)
@click.option("--input", "edited", metavar="JSON", help="The whole input, to run instead.")
@click.option("--always", is_flag=True, help="Also keep a rule that allows this exact call.")
@click.option("--rule", "rules", multiple=True, help="Keep this rule instead. Implies --always.")
@click.option("--all-agents", is_flag=True, help="The rule is for every agent. Implies --always.")
@json_option
def approve(
    id: str,
    edited: str | None,
    always: bool,
    rules: tuple[str, ...],
    all_agents: bool,
    as_json: bool,
) -> None:
    """Allow a request."""
    always = always or all_agents or bool(rules)
    if always and edited is not None:
        raise UsageError("--always keeps a rule for the call as it was made. Leave out --input.")
    input = None if edited is None else json_object(edited, "--input")
    result = room().call(
        "approve", id=id, input=input, always=always, rules=rules, everyone=all_agents
    )
    if as_json:
        print_json(result)
        return
    print(f"Approved {id}.")
    for kept in result.get("rules", ()):
        print(
            visible(f"From now on {kept['rule']} is allowed for {kept['agent'] or 'all agents'}.")
        )


@command()
@click.argument("id", shell_complete=completion.requests)
@click.option("--reason", help="What the agent is told.")
@json_option
def deny(id: str, reason: str | None, as_json: bool) -> None:
    """Refuse a request."""
    result = room().call("deny", id=id, reason=reason)
    report(result, as_json, f"Denied {id}.")


@command()
@click.argument("tool")
@click.argument("input", metavar="JSON")
@click.option("--json", is_flag=True, expose_value=False, help="It always prints JSON.")
def ask(tool: str, input: str) -> None:
    """From a pane: wait for a decision, and exit 0 only if it is to allow."""
    fields = json_object(input, "The input")
    answer = room().call("ask", tool=tool, input=fields, cwd=str(Path.cwd()))
    print_json(answer)
    raise SystemExit(answer["behavior"] != "allow")


COMMANDS = [*under(Heading.ANSWER, pending, approve, deny), *under(Heading.CONNECT, ask)]
