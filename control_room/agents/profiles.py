"""Which profile serves which `cli`."""

from __future__ import annotations

import shutil
from collections.abc import Container

from control_room.agents.claude import Claude
from control_room.agents.codex import Codex
from control_room.agents.described import Described
from control_room.agents.gemini import Gemini
from control_room.agents.generic import Generic
from control_room.agents.headless import Headless
from control_room.agents.headless.clis import RUNS
from control_room.agents.hooked import Hooked
from control_room.agents.profile import Profile
from control_room.base.errors import RoomError
from control_room.base.text import suggestion
from control_room.config.settings import AgentSettings, Settings

PROFILES: dict[str, type[Hooked]] = {"claude": Claude, "codex": Codex, "gemini": Gemini}


def profile_for(settings: AgentSettings, described: Container[str] = ()) -> type[Profile]:
    if not settings.cli:
        return Profile
    if settings.headless:
        if settings.cli not in RUNS:
            raise RoomError(f"{settings.cli} cannot run headless. Remove `headless: true`.")
        return Headless
    return PROFILES.get(settings.cli) or (Described if settings.cli in described else Generic)


def installed_clis() -> list[str]:
    return [cli for cli, profile in PROFILES.items() if shutil.which(profile.program)]


def install_commands() -> list[str]:
    return [profile.install for profile in PROFILES.values()]


def absent_programs(settings: Settings) -> list[str]:
    """A sentence for each `cli` that names a program which is not on PATH."""
    found = {}
    for agent in settings.agents.values():
        cli, described = agent.cli, settings.profiles.get(agent.cli or "")
        own_way = agent.command or (described and described.command) or "PATH" in agent.env
        if cli and not own_way and "/" not in cli and not shutil.which(cli):
            known = PROFILES.get(cli)
            guess = suggestion(cli, {*PROFILES, *settings.profiles} - {cli})
            advice = f" Install it with: {known.install}" if known else guess or " Install it."
            found[cli] = f"{cli} is not installed, or not on PATH.{advice}"
    return list(found.values())
