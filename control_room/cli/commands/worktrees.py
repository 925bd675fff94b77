"""Defines the commands that list, review and remove the agents' work."""

from __future__ import annotations

import sys
from typing import Any

import click

from control_room.actions.headings import Heading
from control_room.base.errors import UsageError
from control_room.base.text import clean
from control_room.cli import completion
from control_room.cli.group import argument_text, command, json_option, room
from control_room.cli.listing import under
from control_room.cli.output import print_json, report, report_table


@command()
@json_option
def worktrees(as_json: bool) -> None:
    """List the agents' branches, and how each stands against the project's."""
    found = room().call("worktrees")
    header = ("AGENT", "BRANCH", "AHEAD", "BEHIND", "STATE", "CHECK", "PORT", "PATH")
    report_table(found, as_json, header, map(_row, found), "No agent has a worktree.")


def _row(tree: dict[str, Any]) -> list[object]:
    name = f"{tree['agent']} (released)" if tree["released"] else tree["agent"]
    states = {"dirty": "uncommitted", "conflicts": "will conflict", "merging": "merging"}
    state = tree["problem"] or ", ".join(word for key, word in states.items() if tree[key])
    counts = (tree["ahead"], tree["behind"])
    return [name, tree["branch"], *counts, state, tree["check"], tree["port"], tree["path"]]


@command()
@click.argument("name", shell_complete=completion.agents)
@click.option("--turn", type=int, metavar="N", help="Only this turn, as `checkpoints` numbers it.")
@json_option
def diff(name: str, turn: int | None, as_json: bool) -> None:
    """Print what an agent has changed since it started, new files included."""
    if turn is None:
        files = room().call("diff", agent=name)
    else:
        files = room().call("diff_turn", agent=name, turn=turn)
    if as_json:
        print_json(files)
    else:
        patch = "".join(file["patch"] for file in files)
        sys.stdout.write(clean(patch) if sys.stdout.isatty() else patch)


@command()
@click.argument("name", shell_complete=completion.agents)
@click.argument("place", metavar="FILE:LINE")
@click.argument("text")
@json_option
def comment(name: str, place: str, text: str, as_json: bool) -> None:
    """Send an agent a comment on one line of its work."""
    file, _, line = place.rpartition(":")
    if not (file and line.isdecimal()):
        raise UsageError(f"{place!r} is no place. Write it as FILE:LINE, such as src/app.py:12.")
    sent = room().call("comment", agent=name, file=file, line=int(line), text=argument_text(text))
    report(sent, as_json, f"{sent['id']} {sent['status']}")


@command("clean")
@click.argument("name", shell_complete=completion.agents)
@click.option("--force", is_flag=True, help="Even if uncommitted or unmerged work is lost.")
def clean_(name: str, force: bool) -> None:
    """Remove a released agent's worktree and branch."""
    lost = room().call("clean", agent=name, force=force)
    heading = f"Removed {name}'s worktree."
    if lost:
        heading += " Lost with it:"
    print(clean("\n  ".join([heading, *lost])))


COMMANDS = under(Heading.REVIEW, worktrees, diff, comment, clean_)
