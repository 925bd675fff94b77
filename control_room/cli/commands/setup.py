"""Defines the commands that set up a first team and check its file."""

from __future__ import annotations

import json
import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

import click

from control_room.base.errors import RoomError, UsageError
from control_room.base.paths import CONFIG_NAME, RUN_CONFIG, RoomPaths
from control_room.base.text import clean
from control_room.cli import attach, completion, finding
from control_room.cli.client import Client
from control_room.cli.commands.rooms import (
    accept_option,
    detach_option,
    enter,
    fresh_option,
    start_flags,
)
from control_room.cli.group import chosen_file, command, json_option
from control_room.cli.output import print_json

if TYPE_CHECKING:
    from control_room.config.settings import Settings


@click.command()
@detach_option
def demo(detach: bool) -> None:
    """Watch three scripted agents. It needs no key and no agent CLI."""
    from control_room.demo.project import create

    if not detach:
        attach.require_terminal()
    enter(finding.running_demo() or RoomPaths(create()), detach=detach)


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


@click.command()
@click.argument("clis", metavar="CLI...", nargs=-1, required=True, shell_complete=completion.clis)
@detach_option
@fresh_option
@accept_option
def run(clis: tuple[str, ...], detach: bool, fresh: bool, accept: bool) -> None:
    """Start a room with one agent for each word, and no file."""
    from control_room.config.templates import team_of

    paths = RoomPaths(Path(RUN_CONFIG).absolute())
    text = json.dumps({"agents": team_of(clis)}, indent=2, ensure_ascii=False) + "\n"
    data = text.encode(errors="replace")
    if not Client(paths).running:
        if not all(map(shutil.which, clis)):
            _refuse_absent(paths, text)
        paths.make_relay_folder()
        paths.config.write_bytes(data)
    elif paths.config.read_bytes() != data:
        raise RoomError(
            "Another team that `run` started is running in this folder. "
            "Show it with `control-room attach`, or stop it with `control-room down`."
        )
    enter(paths, detach=detach, flags=["own-file", *start_flags(fresh=fresh, accept=accept)])


def _refuse_absent(paths: RoomPaths, text: str) -> None:
    from control_room.agents.profiles import absent_programs
    from control_room.config.load import Sources, parse, read_user_file

    if absent := absent_programs(parse(paths, Sources(text, read_user_file()), os.environ)):
        raise RoomError("\n".join(absent))


@command()
@json_option
def check(as_json: bool) -> None:
    """Check the room's file, and start nothing."""
    from control_room.agents.modes import overridden_modes
    from control_room.config.load import encoding_doubts, load

    paths = finding.configured_room(chosen_file())
    settings = load(paths)
    _check_transports(paths, settings)
    for doubt in [*encoding_doubts(paths), *_doubts(settings)]:
        click.echo(clean(f"Warning: {doubt}"), err=True)
    for note in overridden_modes(settings.agents.values(), paths.root, os.environ):
        click.echo(clean(f"Note: {note}"), err=True)
    names = list(settings.agents)
    if as_json:
        print_json({"config": str(paths.config), "agents": names})
    else:
        print(f"{paths.config} is valid. Agents: {', '.join(names)}.")


def _doubts(settings: Settings) -> list[str]:
    """Return a warning for each setting that is valid but seldom meant."""
    from control_room.agents.profiles import absent_programs
    from control_room.model import GENERAL

    joined = {GENERAL, *(name for agent in settings.agents.values() for name in agent.channels)}
    return [*absent_programs(settings), *_unknown_tools(settings), *settings.skipped_rules()] + [
        f"No agent is in #{name}, so what is written there waits. Add it to an agent's channels."
        for name, channel in settings.channels.items()
        if channel.transport and name not in joined
    ]


def _unknown_tools(settings: Settings) -> list[str]:
    """Return a warning for each deny or ask rule whose tool may not exist."""
    from control_room.rules.syntax import unknown_tool

    sections = [settings.permissions, *(agent.permissions for agent in settings.agents.values())]
    rules = dict.fromkeys(rule for section in sections for rule in section.ask + section.deny)
    return [
        f"The rule {tool} holds only if a CLI has a tool of just that name. For a command or a "
        "file, write Bash(command *), Read(path) or Edit(path)."
        for tool in map(unknown_tool, rules)
        if tool
    ]


def _check_transports(paths: RoomPaths, settings: Settings) -> None:
    """Check each transport's options. A room would start, and show a fault as misconfigured."""
    from control_room.config.secrets import Secrets
    from control_room.transports import ChannelConfigError, registry

    secrets, problems = Secrets(), []
    secrets.learn(settings.channels.values())
    for name, channel in settings.channels.items():
        try:
            if channel.transport:
                registry.create(channel.transport, channel.options)
        except ChannelConfigError as error:
            problems.append(f"{paths.config}: channels.{name}: {secrets.scrub(str(error))}")
    if problems:
        raise UsageError("\n".join(problems))


@click.command()
def schema() -> None:
    """Print a JSON Schema of agents.yaml, for an editor."""
    from control_room.config.schema import schema
    from control_room.transports import http_ui
    from control_room.transports.telegram import options as telegram
    from control_room.transports.vault import transport as vault

    found = schema(
        {"telegram": telegram.Options, "http-ui": http_ui.Options, "vault": vault.Options}
    )
    print(json.dumps(found, indent=2))


COMMANDS = [demo, init, run, check, schema]
