"""Decides, at an agent's launch, whether it is confined and by which limits."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from control_room.agents.sandbox.limits import Limits, prepare_limits
from control_room.agents.sandbox.support import cli_sandbox, why_unconfined
from control_room.base.paths import RoomPaths
from control_room.config.settings import AgentSettings, Settings


@dataclass(frozen=True)
class Confinement:
    """Holds the limits that bind a launch, or why none do. With neither, none were asked for."""

    limits: Limits | None = None
    problem: str | None = None
    read_exemptions: Callable[[], list[str]] = list
    """Returns the start of each command that the CLI's own settings run unconfined."""


def confine(
    name: str,
    agent: AgentSettings,
    room: Settings,
    paths: RoomPaths,
    folder: Path,
    env: Mapping[str, str],
) -> Confinement:
    """Return an agent's confinement, and create what it needs. This blocks."""
    wanted = room.sandbox_of(agent)
    if wanted is None or not agent.cli:  # A plain pane is the operator's own.
        return Confinement()
    sandbox, problem = cli_sandbox(agent.cli), why_unconfined(agent, env, folder)
    if sandbox is None or problem:
        return Confinement(problem=problem)
    limits = prepare_limits(wanted, paths, name, folder, env, agent.env)
    return Confinement(limits, read_exemptions=partial(sandbox.exemptions, env, folder))
