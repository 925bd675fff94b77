"""Works out an agent's settings on another CLI than the one that they name. No I/O."""

from __future__ import annotations

from msgspec.structs import replace

from control_room.config.settings import TURN_TIMEOUT, AgentSettings
from control_room.vendors import CLIS

_FOR_ONE_CLI = ("command", "args", "model", "permission_mode", "ready")


def on_cli(settings: AgentSettings, cli: str) -> AgentSettings:
    """Return the settings for running on a CLI, without those that only their own CLI takes."""
    moved = replace(
        settings,
        cli=cli,
        headless=_wants_headless(settings),
        command=None,
        args=(),
        model=None,
        permission_mode=None,
        ready=None,
    )
    return settings if cli.casefold() == (settings.cli or "").casefold() else moved


def can_run_on(settings: AgentSettings, cli: str) -> bool:
    """Return whether a CLI has what the settings need. Only some CLIs can run headless."""
    return not _wants_headless(settings) or (cli in CLIS and bool(CLIS[cli].headless))


def left_behind(before: AgentSettings, after: AgentSettings) -> list[str]:
    """Return the keys that were set for the old CLI, and are not for the new one."""
    return [key for key in _FOR_ONE_CLI if getattr(before, key) and not getattr(after, key)]


def _wants_headless(settings: AgentSettings) -> bool:
    """Return whether an agent is headless by choice, and not just because its CLI has no screen."""
    if settings.cli in CLIS and not CLIS[settings.cli].has_screen:
        return (settings.mode, settings.timeout) != ("single-threaded", TURN_TIMEOUT)
    return settings.headless
