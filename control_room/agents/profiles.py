"""Which profile serves which `cli`."""

from __future__ import annotations

import shutil

from control_room.agents.claude import Claude
from control_room.agents.generic import Generic
from control_room.agents.profile import Profile
from control_room.config.profiles import BUILT_IN
from control_room.config.settings import AgentSettings

_PROFILES: dict[str, type[Profile]] = {"claude": Claude}


def profile_for(settings: AgentSettings) -> type[Profile]:
    return _PROFILES.get(settings.cli, Generic) if settings.cli else Profile


def installed_clis() -> list[str]:
    return [cli for cli in BUILT_IN if shutil.which(cli)]


def install_commands() -> list[str]:
    return [profile.install for profile in _PROFILES.values()]
