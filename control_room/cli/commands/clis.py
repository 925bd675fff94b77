"""Defines the commands that check the agent CLIs, and set up those that need it."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import click

from control_room.actions.headings import Heading
from control_room.base.errors import RoomError, UsageError
from control_room.base.text import visible
from control_room.cli import finding
from control_room.cli.group import json_option
from control_room.cli.listing import under
from control_room.cli.output import print_json


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check git, the agent CLIs, the sandbox, the links, and whatever would silence our hooks."""
    import asyncio

    import msgspec

    from control_room.agents.doctor import examine, examine_git, examine_sandbox
    from control_room.config.load import load

    findings = asyncio.run(examine(os.environ, Path.cwd()))
    with contextlib.suppress(RoomError):  # There may be no room here, and `check` judges its file.
        paths = finding.configured_room(None)
        settings = load(paths)
        examine_sandbox(settings, paths.root, os.environ, findings)
        if settings.rooms:
            from control_room.config.consent import accepted_links
            from control_room.room.linking.doctor import examine_links

            accepted = accepted_links(paths, os.environ)
            findings += asyncio.run(examine_links(settings.rooms, accepted, paths.root))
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


class _CliWithExtension(click.Choice):  # type: ignore[type-arg]
    """Offers the CLIs that can be linked. Their specs load on first use, to keep start-up quick."""

    def __init__(self) -> None:
        self.case_sensitive = True

    @cached_property
    def choices(self) -> Sequence[str]:  # type: ignore[override]
        from control_room.vendors import CLIS

        return [cli.name for cli in CLIS.values() if cli.extension]


@click.command()
@click.argument("cli", type=_CliWithExtension())
@click.option("--yes", is_flag=True, help="Do not ask first.")
def link(cli: str, yes: bool) -> None:
    """Add our hooks to a CLI that needs them installed. This writes to its settings folder."""
    import shutil

    from control_room.agents.profiles import extension_for
    from control_room.vendors import CLIS

    spec, extension = CLIS[cli], extension_for(cli)
    assert extension, "The choices are the CLIs that have one."
    if not shutil.which(spec.program):
        raise RoomError(f"{cli} is not on PATH. Install it with: {spec.install}")
    undo = f"To remove it: {extension.UNLINK_COMMAND}"
    if extension.is_linked(os.environ):
        extension.link(os.environ)
        print(f"The extension is already linked, and is now up to date. {undo}")
        return
    print(f"{extension.describe_link(os.environ)}\n{undo}", flush=True)
    if not yes:
        if not sys.stdin.isatty():
            raise UsageError("There is no terminal to ask on. Add --yes to agree.")
        click.confirm("Link it?", abort=True)
    extension.link(os.environ)
    print(f"Linked. Restart any {spec.title} agent that is running: control-room restart NAME")


COMMANDS = under(Heading.SET_UP, doctor, link)
