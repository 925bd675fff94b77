"""Defines the commands that show agents and change the team."""

from __future__ import annotations

from typing import Any

import click

from control_room.actions.headings import Heading
from control_room.base.errors import RoomError
from control_room.base.text import clean
from control_room.cli import completion
from control_room.cli.group import argument_text, command, json_option, room
from control_room.cli.listing import under
from control_room.cli.output import print_json, print_table, report

_WHY_IDLE = {"asking": "asks you", "blocked": "needs you", "finished": "finished"}


@command()
@json_option
def status(as_json: bool) -> None:
    """Show each agent's state."""
    found = room().call("status")
    if as_json:
        print_json(found)
        return
    items = found.get("inbox", found["pending"])  # A room of an earlier version has no inbox.
    print(clean(f"Room {found['room']}, process {found['pid']}, {items} in the inbox."))
    keys = ("name", "cli", "state", "detail", "queued", "pid")
    for agent in found["agents"]:
        why_idle = None if agent["state"] == "blocked" else _WHY_IDLE.get(agent.get("activity"))
        others = agent.get("waits_for") or agent["awaiting"]
        waits = f"waiting for {', '.join(others)}" if others else None
        agent["detail"] = ", ".join(filter(None, [agent["detail"], why_idle, waits]))
    rows = [[agent[key] for key in keys] for agent in found["agents"]]
    print_table([key.upper() for key in keys], rows, "It has no agents.")
    clients = [c["name"] if c["connected"] else f"{c['name']} (away)" for c in found["clients"]]
    if clients:
        print(clean(f"Outside clients: {', '.join(clients)}."))
    for link in found["transports"]:
        detail = f" ({link['detail']})" if link["detail"] and link["state"] == "up" else ""
        print(clean(f"#{link['channel']} on {link['transport']}: {link['state']}{detail}."))
    for other in found.get("rooms", ()):
        how = "Link to" if other["linked"] else "Linked from"
        print(clean(f"{how} {other['name']}: {other['state']}. {other['reason']}".rstrip()))
    if found["http"]:
        print(f"HTTP API: {found['http']}")
    if paused := ["all traffic" if name == "*" else name for name in found["paused"]]:
        print(clean(f"Paused: {', '.join(paused)}. `control-room resume` ends that."))
    if found["loops"]:
        print(f"Held as a possible loop: {found['loops']}. `control-room continue` carries on.")
    if found["leftovers"]:
        print(f"Unfinished: {len(found['leftovers'])}. `control-room continue` carries on.")
    if confined := [agent["name"] for agent in found["agents"] if agent.get("confined")]:
        print(clean(f"In a sandbox: {', '.join(confined)}."))
    for agent in found["agents"]:
        if problem := agent.get("sandbox_problem"):
            print(clean(f"Warning: {agent['name']} is not confined. {problem}"))
    for warning in found["warnings"]:
        print(f"Warning: {clean(warning)}")
    for note in found["notes"]:
        print(f"Note: {clean(note)}")


@command()
@click.argument("name", shell_complete=completion.agents)
@click.option("--history", is_flag=True, help="Include the scrollback.")
@json_option
def screen(name: str, history: bool, as_json: bool) -> None:
    """Print an agent's pane as text."""
    text = room().call("screen", agent=name, history=history)
    report({"name": name, "text": text}, as_json, text)


@command()
@click.argument("name", shell_complete=completion.agents)
@click.option("--fresh", is_flag=True, help="Start a new conversation.")
@json_option
def restart(name: str, fresh: bool, as_json: bool) -> None:
    """Start an agent again, in the same conversation."""
    _report_start(room().call("restart", agent=name, fresh=fresh), as_json)


@command()
@click.argument("name")
@click.argument("cli")
@click.argument("task", required=False)
@click.option("--model", help="The model of a built-in CLI.")
@click.option("--role", help="Added to its instructions.")
@click.option("--worktree", is_flag=True, help="Give it a git worktree and branch of its own.")
@click.option("--base", help="Where that branch starts. Implies --worktree.")
@json_option
def spawn(name: str, cli: str, task: str | None, as_json: bool, **more: object) -> None:
    """Add an agent to the running room."""
    task = task and argument_text(task)
    _report_start(room().call("spawn", agent=name, cli=cli, task=task, **more), as_json)


@command()
@click.argument("name", shell_complete=completion.agents)
@json_option
def release(name: str, as_json: bool) -> None:
    """Close an agent's pane, and end all that it started."""
    result = room().call("release", agent=name)
    report(result, as_json, f"Closed {result['name']}.")


def _report_start(agent: dict[str, Any], as_json: bool) -> None:
    name = agent["name"]
    if as_json:
        print_json(agent)
    if agent["state"] == "exited":
        raise RoomError(
            f"{name} did not start: {agent['detail']}. See `control-room screen {name}`."
        )
    if not as_json:
        print(f"Started {name}.")


COMMANDS = [*under(Heading.ANSWER, status), *under(Heading.AGENTS, spawn, restart, release, screen)]
