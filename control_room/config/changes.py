"""Compares two versions of the settings, and finds the changes that need the person's consent.

Agents can write to these files. So whatever runs another program, or lets more happen unasked, is
shown first. No I/O.
"""

from __future__ import annotations

from collections.abc import Iterator
from difflib import unified_diff

from msgspec.structs import replace

from control_room.config.load import Sources
from control_room.config.permissions import Permissions
from control_room.config.sandbox import SandboxSettings
from control_room.config.secrets import masked
from control_room.config.settings import AgentSettings, Settings
from control_room.config.spending import Budget

_PROGRAM = ("cli", "command", "args", "env", "cwd", "permission_mode", "headless", "worktree")
_READ_AT_START = (*_PROGRAM, "model", "role", "ready", "inline", "deliver", "mode", "timeout")


def diff(old: Sources, new: Sources) -> str:
    """Return a unified diff of both files, with secrets masked."""
    files = (
        ("the user's config.yaml", old.user, new.user),
        ("the room's file", masked(old.room), masked(new.room)),
    )
    return "\n".join(
        line
        for name, before, after in files
        for line in unified_diff(
            before.splitlines(), after.splitlines(), f"{name}, as last run", "now", lineterm=""
        )
    )


def concerns(old: Settings, new: Settings) -> list[str]:
    """Return a line for each change that needs the person's consent."""
    found = list(_loosened("the room", old.permissions, new.permissions))
    in_room = list(_wider_sandbox(old.sandbox_of(None), new.sandbox_of(None)))
    found += [f"the room {change}" for change in in_room]
    for name, agent in new.agents.items():
        if (before := old.agents.get(name)) is None:
            found.append(f"{name} is new, and runs a program")
            continue
        if keys := _differing(before, agent, _PROGRAM):
            found.append(f"{name} has another {', '.join(keys)}")
        found += _loosened(name, before.permissions, agent.permissions)
        wider = _wider_sandbox(old.sandbox_of(before), new.sandbox_of(agent))
        found += [f"{name} {change}" for change in wider if change not in in_room]
        found += _raised_budgets(name, before.budget, agent.budget)
    found += _raised_budgets("the room", old.budget, new.budget)
    flags = {
        "worktrees.check has changed": new.worktrees.check != old.worktrees.check,
        "the worktrees' set-up has changed": (
            replace(new.worktrees, check=None) != replace(old.worktrees, check=None)
        ),
        "alerts.command has changed": new.alerts.command not in (None, old.alerts.command),
        "screens are now recorded": new.record and not old.record,
        "checkpoints are turned off": old.checkpoints and not new.checkpoints,
        "a price has changed": new.prices != old.prices,
    }
    found += [text for text, holds in flags.items() if holds]
    found += [
        f"the profile {name} is new or changed"
        for name, profile in new.profiles.items()
        if profile != old.profiles.get(name)
    ]
    unreviewed = [route for route in old.relay.review if route not in new.relay.review]
    found += [f"{route} is no longer reviewed" for route in unreviewed]
    found += [
        f"relay.{key} is higher"
        for key in ("max_agents", "max_hops", "max_rate")
        if getattr(new.relay, key) > getattr(old.relay, key)
    ]
    return found + list(_opened(old, new))


def _opened(old: Settings, new: Settings) -> Iterator[str]:
    """Yield each change that lets somebody outside talk to the agents, or decide for them."""
    for name, channel in new.channels.items():
        before = old.channels.get(name)
        if not channel.transport:
            continue
        if before is None or before.transport != channel.transport:
            yield f"#{name} opens the transport {channel.transport}"
            continue
        was, now = ({**c.options, "approvals": c.approvals} for c in (before, channel))
        if keys := [key for key in was | now if was.get(key) != now.get(key)]:
            yield f"the transport of #{name} has another {', '.join(keys)}"
        for agent, settings in new.agents.items():
            earlier = old.agents.get(agent)
            if earlier and name in settings.channels and name not in earlier.channels:
                yield f"{agent} can now be reached from outside, through #{name}"
    for name, link in new.rooms.items():
        if link != old.rooms.get(name):
            running = f", by running {link.command}" if link.command else ""
            yield f"the room at {link.place} is linked as {name}{running}"
    if (port := new.port()) and port != old.port():
        yield f"the HTTP port {'changes, and is' if old.port() else 'opens'} on {port.host}"


def needs_restart(
    before: AgentSettings, after: AgentSettings, old: Settings, new: Settings
) -> bool:
    """Tell whether an agent must restart to take its new settings, or its changed profile."""
    cli = after.cli or ""
    changed_profile = old.profiles.get(cli) != new.profiles.get(cli)
    changed_sandbox = sandbox_differs(before, after, old, new)
    if changed_profile or changed_sandbox or old.worktrees.port != new.worktrees.port:
        return True
    return bool(_differing(before, after, _READ_AT_START))


def sandbox_differs(
    before: AgentSettings, after: AgentSettings, old: Settings, new: Settings
) -> bool:
    """Tell whether an agent's sandbox has changed. A plain pane has none."""
    return bool(after.cli) and old.sandbox_of(before) != new.sandbox_of(after)


def _differing(old: AgentSettings, new: AgentSettings, keys: tuple[str, ...]) -> list[str]:
    return [key for key in keys if getattr(old, key) != getattr(new, key)]


def _raised_budgets(whose: str, old: Budget | None, new: Budget | None) -> Iterator[str]:
    for unit in Budget.__struct_fields__:
        before, after = getattr(old, unit, None), getattr(new, unit, None)
        if before is not None and (after is None or after > before):
            yield f"{whose} may spend more {unit}"


def _wider_sandbox(old: SandboxSettings | None, new: SandboxSettings | None) -> Iterator[str]:
    """Yield each way in which commands may do more unasked, as the words after whose they are."""
    if new is None:
        if old is not None:
            yield "no longer has a sandbox"
        return
    if old is None:
        yield "now runs commands unasked, in a sandbox"
        old = SandboxSettings()
    yield from (f"may now reach {host}" for host in new.hosts if host not in old.hosts)
    yield from (f"may now write to {path}" for path in new.write if path not in old.write)
    yield from (f"no longer hides {path}" for path in old.hide if path not in new.hide)


def _loosened(whose: str, old: Permissions, new: Permissions) -> Iterator[str]:
    allowed, denied, guarded = set(old.allow), set(new.deny), {*new.ask, *new.deny}
    yield from (f"{whose} now allows {rule}" for rule in new.allow if rule not in allowed)
    yield from (f"{whose} no longer denies {rule}" for rule in old.deny if rule not in denied)
    yield from (f"{whose} no longer asks about {rule}" for rule in old.ask if rule not in guarded)
