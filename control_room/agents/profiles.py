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
from control_room.agents.hooked import Hooked
from control_room.agents.profile import Profile
from control_room.config.profiles import BUILT_IN
from control_room.config.settings import AgentSettings

PROFILES: dict[str, type[Hooked]] = {"claude": Claude, "codex": Codex, "gemini": Gemini}


def profile_for(settings: AgentSettings, described: Container[str] = ()) -> type[Profile]:
    if not settings.cli:
        return Profile
    if settings.headless:
        return Headless
    return PROFILES.get(settings.cli) or (Described if settings.cli in described else Generic)


def installed_clis() -> list[str]:
    return [cli for cli in BUILT_IN if shutil.which(cli)]


def install_commands() -> list[str]:
    return [profile.install for profile in PROFILES.values()]
