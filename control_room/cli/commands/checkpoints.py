"""Defines the commands that list an agent's checkpoints, and undo and redo its turns."""

from __future__ import annotations

import time
from typing import Any

import click

from control_room.actions.headings import Heading
from control_room.cli import completion
from control_room.cli.group import command, json_option, room
from control_room.cli.listing import under
from control_room.cli.output import report, report_table

_FILES_NAMED = 6
_agent_argument = click.argument("name", shell_complete=completion.agents)
_force_option = click.option(
    "--force", is_flag=True, help="Even over later changes, and merged or pushed commits."
)
_preview_option = click.option("--preview", is_flag=True, help="Only say what would happen.")


@command()
@_agent_argument
@json_option
def checkpoints(name: str, as_json: bool) -> None:
    """List an agent's turns that can be undone, with the files that each changed."""
    found = room().call("checkpoints", agent=name)
    rows = [
        (each["turn"], time.strftime("%b %d %H:%M", time.localtime(each["created"])), _files(each))
        for each in found
    ]
    report_table(found, as_json, ("TURN", "STARTED", "FILES"), rows, f"{name} has had no turn yet.")


def _files(checkpoint: dict[str, Any]) -> str:
    if checkpoint["open"]:
        return "(under way)"
    files = checkpoint["files"]
    text = ", ".join(files[:_FILES_NAMED]) or "(none)"
    if len(files) > _FILES_NAMED:
        text += f" and {len(files) - _FILES_NAMED} more"
    return f"(undone) {text}" if checkpoint["undone"] else text


@command()
@_agent_argument
@click.argument("path", required=False)
@click.option("--to", type=int, metavar="N", help="Take back every turn from this one on.")
@_force_option
@_preview_option
@json_option
def undo(name: str, as_json: bool, **options: object) -> None:
    """Take back an agent's last turn that changed files, or with PATH that file alone."""
    answer = room().call("undo", agent=name, **options)
    verb = "Would undo" if options["preview"] else "Undid"
    what = f"{options['path']} in " if options["path"] else ""
    ending = "" if options["preview"] else f" To reverse this, run `control-room redo {name}`."
    report(answer, as_json, _describe(answer, f"{verb} {what}{name}'s", ending))


@command()
@_agent_argument
@_force_option
@_preview_option
@json_option
def redo(name: str, as_json: bool, **options: object) -> None:
    """Reverse the last undo of an agent's work."""
    answer = room().call("redo", agent=name, **options)
    verb = "Would bring back" if options["preview"] else "Brought back"
    report(answer, as_json, _describe(answer, f"{verb} {name}'s", ""))


def _describe(answer: object, opening: str, ending: str) -> str:
    import msgspec  # It is slow to load, and few commands need it.

    from control_room.model.checkpoints import NOT_COVERED, Reversal

    done = msgspec.convert(answer, Reversal)
    lines = [f"{opening} {done.name_turns()}.{ending}"]
    for file in done.files:
        name = f"{file.renamed_from} → {file.path}" if file.renamed_from else file.path
        lines.append(f"  {name}  +{file.added} -{file.removed}")
    warnings = [f"Warning: {objection}" for objection in done.objections]
    return "\n".join([*lines, *done.effects(), *warnings, NOT_COVERED])


COMMANDS = under(Heading.REVIEW, checkpoints, undo, redo)
