"""Defines the command that writes a first agents.yaml."""

from __future__ import annotations

import os
from pathlib import Path

import click

from control_room.actions.headings import Heading
from control_room.base.errors import RoomError
from control_room.base.paths import CONFIG_NAME, RUN_CONFIG, RoomPaths
from control_room.base.text import clean
from control_room.cli.client import Client
from control_room.cli.group import chosen_file, command
from control_room.cli.listing import under


@command()
@click.option(
    "--rules/--no-rules",
    default=None,
    help="Turn the starter rules on, or leave them commented out. Default: ask, if it can.",
)
@click.option(
    "--sandbox/--no-sandbox",
    help="Confine the agents' commands, which then run unasked. Default: leave that commented out.",
)
@click.option(
    "--worktrees/--no-worktrees",
    default=None,
    help="Give each agent a git checkout and branch of its own. Default: ask, if it can.",
)
def init(rules: bool | None, sandbox: bool, worktrees: bool | None) -> None:
    """Write an agents.yaml from the agent CLIs that are installed."""
    from control_room.agents.profiles import extension_for, installed_clis
    from control_room.agents.sandbox.hosts import project_hosts
    from control_room.config import project
    from control_room.config.templates import first_team, sandbox_section, starter_rules
    from control_room.vendors import CLIS

    path = chosen_file() or Path(CONFIG_NAME)
    if not (clis := installed_clis()):
        ways = "".join(f"\n  {cli.install}" for cli in CLIS.values())
        raise RoomError(f"No agent CLI is on PATH. Install one, or try `control-room demo`:{ways}")
    if os.path.lexists(path):
        raise RoomError(f"{path} exists, and was left alone. Edit it, or name another with -f.")
    if worktrees:
        _require_commit(path.absolute().parent)
    section = starter_rules(
        project.file_names(path.absolute().parent), project.scripts(path.absolute().parent)
    )
    if rules is None and os.isatty(0):
        print(f"{section}\nThese rules let routine work pass, and you are asked about the rest.")
        rules = click.confirm("Turn them on?")
    if not rules:
        section = (
            "# Starter rules, which let routine work pass. Uncomment them to turn them on.\n"
            + "".join(f"# {line}\n" for line in section.splitlines())
        )
    hosts = project_hosts(path.absolute().parent, os.environ) if sandbox else []
    section = f"{sandbox_section(hosts, on=sandbox)}\n{section}"
    for_worktrees = _offer_worktrees(path.absolute().parent, wanted=worktrees)
    if for_worktrees:
        section = f"{for_worktrees}\n{section}"
    with path.open("x") as file:
        file.write(f"{first_team(clis, worktrees=bool(for_worktrees))}\n{section}")
    state = "on" if rules else "commented out"
    print(f"Wrote {path}, with {', '.join(clis)}; its starter rules are {state}.")
    if for_worktrees:
        print("Each agent gets a worktree, from your last commit. Check `worktrees:` in the file.")
    if sandbox:
        print(f"Commands run in a sandbox, and can reach: {', '.join(hosts) or 'no host'}.")
        print("`control-room doctor` says whether each agent can be confined here.")
    for cli in clis:
        extension, title = extension_for(cli), CLIS[cli].title
        if extension and not extension.is_linked(os.environ):
            print(f"{title} needs `control-room link {cli}` once, for its prompts to reach you.")
    if Client(RoomPaths(path.absolute().parent / RUN_CONFIG)).running:
        print("First stop the team that `run` started here, with `control-room down`.")
    print("Start the team with `control-room`.")


def _require_commit(folder: Path) -> None:
    """Raise RoomError, with the fix, unless a worktree can be made of this folder."""
    from control_room.git.state import head

    try:
        head(folder)
    except RoomError as error:
        raise RoomError(f"{error} Nothing was written. Or use --no-worktrees.") from None


def _offer_worktrees(folder: Path, *, wanted: bool | None) -> str | None:
    """Return the `worktrees:` section, or None if they are not wanted. If unsure, ask."""
    from control_room.config.templates import worktrees_section
    from control_room.config.worktree_guess import guess
    from control_room.git.run import entries

    if wanted is False or (wanted is None and not os.isatty(0)):
        return None
    try:
        _require_commit(folder)
    except RoomError:
        return None
    ignored = entries(
        folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    )
    section = worktrees_section(guess(folder, ignored))
    if wanted is None:
        print(clean(f"\n{section}"))
        print(
            "In a worktree, an agent has its own checkout and branch, which you review and merge."
        )
        wanted = click.confirm("Give each agent one?")
    return section if wanted else None


COMMANDS = under(Heading.START, init)
