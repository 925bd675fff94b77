"""What differs between two versions of the settings, and which of it needs the person's consent.

Agents can write to these files. So whatever runs another program, or lets more happen unasked, is
shown first. No I/O.
"""

from __future__ import annotations

from collections.abc import Iterator
from difflib import unified_diff

from control_room.config.load import Sources
from control_room.config.permissions import Permissions
from control_room.config.settings import AgentSettings, Settings

_PROGRAM = ("cli", "command", "args", "env", "cwd", "permission_mode", "headless")
_READ_AT_START = (*_PROGRAM, "model", "role", "ready", "inline", "deliver", "mode", "timeout")


def diff(old: Sources, new: Sources) -> str:
    files = (
        ("the user's config.yaml", old.user, new.user),
        ("the room's file", old.room, new.room),
    )
    return "\n".join(
        line
        for name, before, after in files
        for line in unified_diff(
            before.splitlines(), after.splitlines(), f"{name}, as last run", "now", lineterm=""
        )
    )


def concerns(old: Settings, new: Settings) -> list[str]:
    found = list(_loosened("the room", old.permissions, new.permissions))
    for name, agent in new.agents.items():
        if (before := old.agents.get(name)) is None:
            found.append(f"{name} is new, and runs a program")
            continue
        if keys := _differing(before, agent, _PROGRAM):
            found.append(f"{name} has another {', '.join(keys)}")
        found += _loosened(name, before.permissions, agent.permissions)
    found += [
        f"the profile {name} is new or changed"
        for name, profile in new.profiles.items()
        if profile != old.profiles.get(name)
    ]
    unreviewed = [route for route in old.relay.review if route not in new.relay.review]
    found += [f"{route} is no longer reviewed" for route in unreviewed]
    found += [
        f"relay.{key} is higher"
        for key in ("max_agents", "max_hops")
        if getattr(new.relay, key) > getattr(old.relay, key)
    ]
    return found


def needs_restart(name: str, old: Settings, new: Settings) -> bool:
    before, after = old.agents[name], new.agents[name]
    cli = after.cli or ""
    changed_profile = old.profiles.get(cli) != new.profiles.get(cli)
    return changed_profile or bool(_differing(before, after, _READ_AT_START))


def _differing(old: AgentSettings, new: AgentSettings, keys: tuple[str, ...]) -> list[str]:
    return [key for key in keys if getattr(old, key) != getattr(new, key)]


def _loosened(whose: str, old: Permissions, new: Permissions) -> Iterator[str]:
    yield from (f"{whose} now allows {rule}" for rule in new.allow if rule not in old.allow)
    yield from (f"{whose} no longer denies {rule}" for rule in old.deny if rule not in new.deny)
    kept = new.ask + new.deny
    yield from (f"{whose} no longer asks about {rule}" for rule in old.ask if rule not in kept)
