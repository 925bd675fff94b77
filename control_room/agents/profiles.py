"""Chooses the profile for an agent's `cli`, and finds which CLIs are installed."""

from __future__ import annotations

import shutil
from collections.abc import Container, Mapping
from pkgutil import resolve_name
from typing import Protocol

from control_room.agents.described import Described
from control_room.agents.generic import Generic
from control_room.agents.headless.profile import Headless
from control_room.agents.profile import Profile
from control_room.base.text import suggestion
from control_room.config.handoff import can_run_on
from control_room.config.settings import AgentSettings, Settings
from control_room.vendors import CLIS


def built_in_profile(cli: str) -> type[Profile]:
    """Return the profile that runs a built-in CLI in a pane, importing it if need be."""
    profile: type[Profile] = resolve_name(CLIS[cli].profile)
    return profile


def profile_for(settings: AgentSettings, described: Container[str] = ()) -> type[Profile]:
    """Return an agent's profile. `described` holds the names under `profiles:`."""
    if not settings.cli:
        return Profile
    if settings.headless and (settings.cli not in CLIS or CLIS[settings.cli].has_screen):
        return Headless
    if settings.cli in CLIS:
        return built_in_profile(settings.cli)
    return Described if settings.cli in described else Generic


class Extension(Protocol):
    """Installs our hooks in a CLI that cannot take them for one launch. A module can be one."""

    UNLINK_COMMAND: str

    def is_linked(self, env: Mapping[str, str]) -> bool: ...

    def describe_link(self, env: Mapping[str, str]) -> str: ...

    def link(self, env: Mapping[str, str]) -> None: ...


def extension_for(cli: str) -> Extension | None:
    """Return the extension that a built-in CLI needs, or None if it needs none."""
    name = CLIS[cli].extension
    return resolve_name(name) if name else None


def installed_clis() -> list[str]:
    return [cli.name for cli in CLIS.values() if shutil.which(cli.program)]


def handoff_choices(settings: AgentSettings, *, confined: bool) -> list[str]:
    """Return the other installed CLIs that can run an agent as it runs at present."""
    return [
        name
        for name in installed_clis()
        if name != settings.cli
        and (CLIS[name].sandbox or not confined)
        and can_run_on(settings, name)
    ]


def absent_programs(settings: Settings) -> list[str]:
    """Return a sentence for each `cli` that names a program which is not on PATH."""
    found = {}
    for agent in settings.agents.values():
        cli, described = agent.cli, settings.profiles.get(agent.cli or "")
        own_way = agent.command or (described and described.command) or "PATH" in agent.env
        known = CLIS.get(cli or "")
        if (
            cli
            and not own_way
            and "/" not in cli
            and not shutil.which(known.program if known else cli)
        ):
            guess = suggestion(cli, {*CLIS, *settings.profiles} - {cli})
            advice = f" Install it with: {known.install}" if known else guess or " Install it."
            found[cli] = f"{cli} is not installed, or not on PATH.{advice}"
    return list(found.values())
