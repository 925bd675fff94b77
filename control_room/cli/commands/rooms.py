"""Defines the commands that start, show and stop rooms."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from control_room import __version__
from control_room.actions.headings import Heading
from control_room.base import installed
from control_room.base.errors import NoRoomError, RoomError
from control_room.base.paths import CONFIG_NAME, RUN_CONFIG, RoomPaths, moved_while_running
from control_room.base.text import clean, visible
from control_room.cli import attach, finding, launch
from control_room.cli.client import Client
from control_room.cli.group import chosen_file, command, json_option, room
from control_room.cli.listing import under
from control_room.cli.output import print_json, report_table

detach_option = click.option("-d", "--detach", is_flag=True, help="Start it without showing it.")
fresh_option = click.option(
    "--fresh", is_flag=True, help="Start new conversations, and send the tasks again."
)
accept_option = click.option(
    "--accept", is_flag=True, help="Agree to what changed in the file since the room last ran."
)


def enter(
    paths: RoomPaths, *, detach: bool, flags: Sequence[str] = (), visit: str | None = None
) -> None:
    """Start the room if need be, and show it. For `visit`, see `attach.attach`."""
    client = Client(paths)
    if not detach:
        attach.require_terminal()
    with contextlib.suppress(NoRoomError):  # It is not running, or ends while it is asked.
        _offer_upgrade(client, ask=not detach)
    if not client.running:
        paths = launch.follow_move(paths)
        client = Client(paths)
        try:
            if detach:
                launch.start(paths, flags)
            else:
                columns, rows = os.get_terminal_size(1)
                size = f"size={columns or 80}x{rows or 24}"
                with attach.unechoed():
                    launch.start(paths, [*flags, size, f"answers={attach.probe().hex()}"])
        except launch.Unaccepted as changed:
            click.echo(_describe(changed.review), err=True)
            if detach or not click.confirm("Start with these changes?"):
                raise RoomError("Nothing was started. If you agree, start with --accept.") from None
            accepted = [*flags, f"accept={changed.review['digest']}"]
            enter(paths, detach=detach, flags=accepted, visit=visit)
            return
    elif "fresh" in flags:
        raise RoomError("The room is running. Stop it with `control-room down`, then start afresh.")
    elif paths.moved_from:
        click.echo(moved_while_running(paths.moved_from), err=True)
    if detach:
        print(f"The room {paths.name} is running.")
    else:
        attach.attach(client, visit)


def start_flags(*, fresh: bool, accept: bool) -> list[str]:
    """Return the room's flags for the options that were given."""
    return [name for name, given in (("fresh", fresh), ("accept", accept)) if given]


def _offer_upgrade(client: Client, *, ask: bool) -> None:
    """Offer to stop a room that still runs the code from before an upgrade."""
    status = client.call("status")
    if status.get("build") == installed.BUILD or client.paths.is_demo:
        return
    if not ask:
        click.echo(installed.UPGRADED, err=True)
        return
    own = [agent for agent in status["agents"] if "room" not in agent]
    busy = [agent["name"] for agent in own if agent["state"] in ("working", "blocked")]
    was = status["version"]
    change = "reinstalled" if was == __version__ else f"upgraded from {was} to {__version__}"
    print(
        f"Control Room was {change} while this room ran.\n"
        "After a restart the agents resume their conversations, and no message is lost."
    )
    if busy:
        print(clean(f"It would cut off the turn of {', '.join(busy)}."))
    if click.confirm("Restart the room now?", default=not busy):
        from control_room.config.load import load

        load(client.paths)  # A file that no longer starts must not cost the running team.
        _stop(client)


def _describe(review: dict[str, Any]) -> str:
    colors = {"+": "green", "-": "red"}
    lines = [
        click.style(row, fg=colors.get(row[:1])) for row in visible(review["diff"]).split("\n")
    ]
    if review["concerns"]:
        lines.append("\nAgents can edit these files, so check that you meant this:")
        lines += [f"  - {visible(concern)}" for concern in review["concerns"]]
    return "\n".join(lines)


@command()
@detach_option
@fresh_option
@accept_option
def up(detach: bool, fresh: bool, accept: bool) -> None:
    """Start the room, unless it is running, and show it."""
    flags = start_flags(fresh=fresh, accept=accept)
    file = chosen_file()
    paths = finding.named_room(file)
    if paths is None and not detach:
        _offer_to_set_up()
    enter(paths or finding.configured_room(file), detach=detach, flags=flags)


def _offer_to_set_up() -> None:
    """Offer to write a first file here, unless nobody could answer or `run` has a team here."""
    if attach.has_terminal() and not os.path.lexists(RUN_CONFIG):
        from control_room.cli.first_file import offer_to_set_up

        offer_to_set_up(Path(CONFIG_NAME).absolute())


@command()
@accept_option
@json_option
def reload(accept: bool, as_json: bool) -> None:
    """Show what changed in the room's file, and apply it. Unchanged agents run on."""
    client, env = room(), dict(os.environ)
    review = client.call("reload", env=env)
    if review["diff"]:
        click.echo(_describe(review), err=as_json)
    asked = review["concerns"] and os.isatty(0) and not accept
    if asked and not click.confirm("Apply these changes?", err=True):
        raise RoomError("Nothing was applied.")
    done = client.call("reload", env=env, digest=review["digest"])
    if as_json:
        print_json(done | {"diff": review["diff"]})
        return
    print("Reloaded." if review["diff"] else "The files have not changed.")
    for what, names in done.items():
        if names:
            print(f"{what.capitalize()}: {', '.join(names)}.")
    if "failed" in done:
        print("`control-room screen NAME` says why. Reload again once that is mended.")


@command("attach")
def attach_() -> None:
    """Show a running room in this terminal."""
    client = room()
    client.connect().close()
    enter(client.paths, detach=False)


@command()
def down() -> None:
    """Stop the room, and every process that its agents started."""
    client = room()
    _stop(client)


def _stop(client: Client) -> None:
    last = client.call("down")
    launch.wait_until_stopped(client.paths)
    print(f"The room {last['room']} has stopped.")
    if why := last.get("unstored"):
        click.echo(
            clean(f"Its last changes were not stored, so some messages may come again. {why}"),
            err=True,
        )


@click.command()
@json_option
def ls(as_json: bool) -> None:
    """List the running rooms."""
    with finding.ask_every_room("status") as answers:
        rooms = [status for _, status in answers]
        rows = [
            (r["room"], len(r["agents"]), r.get("inbox", r["pending"]), r["pid"], r["config"])
            for r in rooms
        ]
        header = ("ROOM", "AGENTS", "INBOX", "PID", "FILE")
        report_table(rooms, as_json, header, rows, "No room is running.")


@command("continue")
@click.option("--discard", is_flag=True, help="Drop it instead.")
@json_option
def continue_(discard: bool, as_json: bool) -> None:
    """Carry on with held loops, and the old messages and cut-off turns that a stop left."""
    leftovers = room().call("continue", discard=discard)
    rows = [(item["agent"], item["kind"], item["text"][:200]) for item in leftovers]
    header = ("AGENT", "KIND", "DISCARDED" if discard else "CONTINUED")
    report_table(leftovers, as_json, header, rows, "Nothing was left unfinished.")


COMMANDS = under(Heading.START, up, attach_, down, ls, reload, continue_)
