"""Checking the agent CLIs, and setting up the one that needs it."""

from __future__ import annotations

import os
import sys
from pathlib import Path

import click

from control_room.base.errors import RoomError, UsageError
from control_room.base.text import visible
from control_room.cli.group import json_option
from control_room.cli.output import print_json


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check git, the agent CLIs, and whatever would silence our hooks."""
    import asyncio

    import msgspec

    from control_room.agents.doctor import examine, examine_git

    findings = asyncio.run(examine(os.environ, Path.cwd()))
    git = examine_git()
    if git.problems or not as_json:  # Scripts read the JSON as a list of agent CLIs.
        findings.append(git)
    if as_json:
        print_json(msgspec.to_builtins(findings))
    else:
        for found in findings:
            verdict = "needs attention" if found.problems else "ready" if found.path else "absent"
            version = f", version {found.version} (tested: {found.tested})" if found.version else ""
            print(visible(f"{found.cli}: {verdict}{version}"))
            for line in (*found.problems, *found.notes):
                print(visible(f"  {line}"))
    raise SystemExit(any(found.problems for found in findings))


@click.command()
@click.argument("cli", type=click.Choice(["gemini"]))
@click.option("--yes", is_flag=True, help="Do not ask first.")
def link(cli: str, yes: bool) -> None:
    """Add our hooks to Gemini CLI. This writes to its settings folder."""
    import shutil
    import subprocess

    from control_room.agents.gemini import Gemini, extension

    if not shutil.which(cli):
        raise RoomError(f"{cli} is not on PATH. Install it with: {Gemini.install}")
    undo = f"gemini extensions uninstall {extension.NAME}"
    if extension.is_linked(os.environ):
        extension.write()
        print(f"The extension is already linked, and is now up to date. To remove it: {undo}")
        return
    print(
        f"This runs `gemini extensions link`, which writes under {extension.home(os.environ)}.\n"
        "The extension holds only hooks, and they do nothing outside a room.\n"
        f"To remove it: {undo}",
        flush=True,
    )
    if not yes:
        if not sys.stdin.isatty():
            raise UsageError("There is no terminal to ask on. Add --yes to agree.")
        click.confirm("Link it?", abort=True)
    folder = extension.write()
    if not extension.is_linked(os.environ):  # Writing the folder mends a link to a deleted one.
        done = subprocess.run(
            [cli, "extensions", "link", str(folder), "--consent"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            cwd=folder,
        )
        if not extension.is_linked(os.environ):
            raise RoomError(f"Gemini CLI did not link it. It said:\n{done.stdout}{done.stderr}")
    print("Linked. Restart any Gemini agent that is running: control-room restart NAME")


COMMANDS = [doctor, link]
