"""Defines the commands of the task board. From a pane, each acts as that pane's agent."""

from __future__ import annotations

from typing import Any

import click

from control_room.actions.headings import Heading
from control_room.base.errors import UsageError
from control_room.base.text import excerpt
from control_room.cli import completion
from control_room.cli.group import argument_text, command, file_option, json_option, room
from control_room.cli.listing import under
from control_room.cli.output import report, report_table

_BODY = "What is to be done, in full. - reads it from standard input."
_AFTER = "A task that must be done first. Repeat it, or use commas, for several."


def _ids(given: tuple[str, ...]) -> list[str]:
    return ",".join(given).replace(",", " ").split()


def _numbers(ids: list[str]) -> str:
    return " ".join(f"#{id}" for id in ids)


def _headline(task: dict[str, Any]) -> str:
    after = f", after {_numbers(task['after'])}" if task["after"] else ""
    return f"#{task['id']} {task['title']}: {task['status']}, {task['owner'] or 'no owner'}{after}"


def _change(operation: str, as_json: bool, **fields: object) -> None:
    task = room().call(operation, **fields)
    report(task, as_json, _headline(task))


@command()
@click.argument("title")
@click.option("--body", default="", help=_BODY)
@click.option("--for", "owner", metavar="NAME", shell_complete=completion.agents, help="Its owner.")
@click.option("--after", multiple=True, metavar="ID", help=_AFTER)
@json_option
def add(title: str, body: str, owner: str | None, after: tuple[str, ...], as_json: bool) -> None:
    """Add a task. Its owner gets it once it is ready; without one, any agent may claim it."""
    texts = {"title": argument_text(title), "body": argument_text(body)}
    _change("addtask", as_json, **texts, owner=owner, after=_ids(after))


@command("list")
@json_option
def list_tasks(as_json: bool) -> None:
    """List the tasks, oldest first."""
    found = room().call("tasks")
    rows = [
        (
            task["id"],
            task["status"],
            task["owner"],
            _numbers(task["after"]),
            task["title"],
            excerpt(task["reason"] or task["result"] or "", 120),
        )
        for task in found
    ]
    header = ("ID", "STATUS", "OWNER", "AFTER", "TITLE", "RESULT OR PROBLEM")
    report_table(found, as_json, header, rows, "The board has no tasks.")


@command()
@click.argument("id")
@json_option
def show(id: str, as_json: bool) -> None:
    """Print one task in full."""
    task = room().call("showtask", id=id)
    details = {
        "Added by": task["added_by"],
        "Body": task["body"],
        "Problem": task["reason"],
        "Result": task["result"],
        "Branch": task["branch"],
        "Commits": "\n".join(task["commits"]),
    }
    lines = [f"{name}: {text}".replace("\n", "\n  ") for name, text in details.items() if text]
    report(task, as_json, "\n".join([_headline(task), *lines]))


@command()
@click.argument("id", required=False)
@json_option
def claim(id: str | None, as_json: bool) -> None:
    """Take a ready task, by default the oldest. Exits with 1 if none is ready."""
    claimed = room().call("claimtask", id=id)
    report(claimed, as_json, claimed["brief"])


@command()
@click.argument("id")
@click.option("--result", default="", help="What came of it, for the tasks that follow.")
@click.option("--no-check", is_flag=True, help="Do not run worktrees.check. For the operator only.")
@json_option
def done(id: str, result: str, no_check: bool, as_json: bool) -> None:
    """Mark a task as done, and tell whoever added it."""
    _change("finishtask", as_json, id=id, result=argument_text(result), no_check=no_check)


@command()
@click.argument("id")
@click.argument("reason")
@json_option
def block(id: str, reason: str, as_json: bool) -> None:
    """Say why a task cannot go on. The operator and whoever added it are told."""
    _change("blocktask", as_json, id=id, reason=argument_text(reason))


@command()
@click.argument("id")
@click.argument("name", shell_complete=completion.agents)
@json_option
def assign(id: str, name: str, as_json: bool) -> None:
    """Give a task to an agent. A blocked task goes on."""
    _change("assigntask", as_json, id=id, owner=name)


@command()
@click.argument("id")
@click.option("--title", help="Its new title.")
@click.option("--body", help=_BODY)
@click.option("--after", multiple=True, metavar="ID", help=f'{_AFTER} "" means none.')
@json_option
def edit(
    id: str, title: str | None, body: str | None, after: tuple[str, ...], as_json: bool
) -> None:
    """Replace a task's title, body or prerequisites."""
    texts = {"title": title, "body": body}
    given = {name: argument_text(text) for name, text in texts.items() if text is not None}
    if not given and not after:
        raise UsageError("Nothing was changed. Give --title, --body or --after.")
    _change("edittask", as_json, id=id, **given, after=_ids(after) if after else None)


@command()
@click.argument("id")
@json_option
def drop(id: str, as_json: bool) -> None:
    """End a task without doing it. Tasks that wait on it are blocked."""
    _change("droptask", as_json, id=id)


@click.group(commands=[add, list_tasks, show, claim, done, block, assign, edit, drop])
@file_option
def task() -> None:
    """Add, claim and finish the tasks on the board."""


COMMANDS = under(Heading.DIRECT, task)
