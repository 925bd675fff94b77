"""Defines the commands that check an agents.yaml, here or in an editor."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING

import click

from control_room.actions.headings import Heading
from control_room.base.errors import UsageError
from control_room.base.paths import RoomPaths
from control_room.base.text import clean
from control_room.cli import finding
from control_room.cli.group import chosen_file, command, json_option
from control_room.cli.listing import under
from control_room.cli.output import print_json

if TYPE_CHECKING:
    from control_room.config.settings import Settings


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


COMMANDS = under(Heading.SET_UP, check, schema)
