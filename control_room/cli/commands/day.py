"""Reviewing work, watching what it costs, and looking back."""

from __future__ import annotations

import sys
from typing import Any

import click

from control_room.cli import attach, finding
from control_room.cli.group import argument_text, chosen_file, command, json_option, room
from control_room.cli.output import print_json, print_table
from control_room.errors import RoomError, UsageError
from control_room.text import clean, suggestion


@command()
@json_option
def worktrees(as_json: bool) -> None:
    """List the agents' worktrees and branches."""
    found = room().call("worktrees")
    if as_json:
        print_json(found)
        return
    rows = [(t["agent"] + " (released)" * t["released"], t["branch"], t["path"]) for t in found]
    print_table(("AGENT", "BRANCH", "PATH"), rows, "No agent has a worktree.")


@command()
@click.argument("name")
@json_option
def diff(name: str, as_json: bool) -> None:
    """Print what an agent has changed since it started, new files included."""
    files = room().call("diff", agent=name)
    if as_json:
        print_json(files)
    else:
        patch = "".join(file["patch"] for file in files)
        sys.stdout.write(clean(patch) if sys.stdout.isatty() else patch)


@command()
@click.argument("name")
@click.argument("place", metavar="FILE:LINE")
@click.argument("text")
@json_option
def comment(name: str, place: str, text: str, as_json: bool) -> None:
    """Send an agent a comment on one line of its work."""
    file, _, line = place.rpartition(":")
    if not (file and line.isdecimal()):
        raise UsageError(f"{place!r} is no place. Write it as FILE:LINE, such as src/app.py:12.")
    sent = room().call("comment", agent=name, file=file, line=int(line), text=argument_text(text))
    if as_json:
        print_json(sent)
    else:
        print(f"{sent['id']} {sent['status']}")


@command()
@click.argument("name")
@click.option("--hand-over", is_flag=True, help="If it cannot be merged, give the agent the job.")
def merge(name: str, hand_over: bool) -> None:
    """Merge an agent's commits into the project's checkout."""
    print(clean(room().call("merge", agent=name, hand_over=hand_over)))


@command("clean")
@click.argument("name")
@click.option("--force", is_flag=True, help="Even if uncommitted or unmerged work is lost.")
def clean_(name: str, force: bool) -> None:
    """Remove a released agent's worktree and branch."""
    lost = room().call("clean", agent=name, force=force)
    print(
        clean("\n  ".join([f"Removed {name}'s worktree." + " Lost with it:" * bool(lost), *lost]))
    )


@command()
@json_option
def spending(as_json: bool) -> None:
    """Show the tokens and dollars that the room and each agent have used."""
    _print_accounts(room().call("spending"), as_json)


@command()
@click.argument("name", required=False)
@click.option("--dollars", type=click.FloatRange(0, 1e6))
@click.option("--tokens", type=click.IntRange(0, 10**15))
@json_option
def budget(name: str | None, dollars: float | None, tokens: int | None, as_json: bool) -> None:
    """Set the budget of the room, or of one agent."""
    limits = {unit: n for unit, n in (("dollars", dollars), ("tokens", tokens)) if n is not None}
    if not limits:
        raise UsageError("Give --dollars or --tokens. `control-room spending` shows the budgets.")
    _print_accounts(room().call("budget", agent=name, limits=limits), as_json)


def _print_accounts(found: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json(found)
        return
    import msgspec

    from control_room.spending import Account, amount

    rows = [
        (
            account.agent or "(room)",
            account.spent.shown("tokens"),
            account.spent.shown("dollars"),
            ", ".join(amount(limit, unit) for unit, limit in account.limits.items()),
        )
        for account in msgspec.convert(found, list[Account])
    ]
    print_table(("WHO", "TOKENS", "COST", "BUDGET"), rows, "")


@command()
@json_option
def interrupt(as_json: bool) -> None:
    """Stop every agent's turn, and pause all messages."""
    names = room().call("interrupt")
    if as_json:
        print_json(names)
    else:
        print(f"Interrupted: {', '.join(names) or 'nobody'}. `control-room resume` ends the pause.")


@command()
@click.option("--at", metavar="ID", default="", help="Open at this message, turn or decision.")
@click.option("--export", "name", metavar="NAME", help="Print that pane as an asciicast instead.")
def replay(at: str, name: str | None) -> None:
    """Open the timeline of a running or stopped room."""
    paths = finding.running_room(chosen_file())
    if name is None:
        attach.require_terminal()
        attach.replay(paths, at)
        return
    from control_room.terminal.recording import Tape

    folders = {folder.name.casefold(): folder for folder in paths.recordings.glob("*")}
    if name.casefold() not in folders:
        raise RoomError(
            f"There is no recording of {name!r}.{suggestion(name, folders)} "
            "Panes are recorded only with `record: true`."
        )
    for line in Tape(folders[name.casefold()]).asciicast(name):
        print(line)


COMMANDS = [worktrees, diff, comment, merge, clean_, spending, budget, interrupt, replay]
