"""Examines the installed CLIs: their versions, and whatever would turn our hooks off."""

from __future__ import annotations

import asyncio
import shutil
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from control_room.agents.checks import ConfiguredMode, checks_for
from control_room.agents.sandbox.support import why_unconfined
from control_room.agents.versions import ask_version, too_old
from control_room.config.settings import INHERIT, Settings
from control_room.git import version as git_version
from control_room.git.run import GitError
from control_room.vendors import CLIS
from control_room.vendors.spec import CliSpec


class Finding(Struct, kw_only=True):
    """Holds what `doctor` found out about one program."""

    cli: str
    path: str | None
    version: str | None = None
    tested: str
    problems: list[str] = []
    """Each keeps the room from doing its job, and names the fix."""
    notes: list[str] = []


async def examine(env: Mapping[str, str], folder: Path) -> list[Finding]:
    """Return a finding for each built-in CLI."""
    return await asyncio.gather(*(_examine(cli, env, folder) for cli in CLIS if CLIS[cli].program))


def examine_sandbox(
    settings: Settings, root: Path, env: Mapping[str, str], findings: list[Finding]
) -> None:
    """Add a problem to the findings for each agent that should be confined and cannot be."""
    for name, agent in settings.agents.items():
        if not agent.cli or settings.sandbox_of(agent) is None:
            continue
        if problem := why_unconfined(agent, {**env, **agent.env}, agent.folder(root)):
            found = next((each for each in findings if each.cli == agent.cli), None)
            if found is None:
                found = Finding(cli=agent.cli, path=shutil.which(agent.cli), tested="none")
                findings.append(found)
            found.problems.append(f"{name} is not confined. {problem}")


def examine_git() -> Finding:
    """Return whether the git on PATH is recent enough for worktrees and review."""
    found = Finding(cli="git", path=shutil.which("git"), tested=f"{git_version.MINIMUM} and later")
    if found.path is None:
        found.notes.append("Not installed. Worktrees and review need it.")
        return found
    try:
        found.version = git_version.installed()
        git_version.require(found.version)
    except GitError as error:
        found.problems.append(str(error))
    return found


async def _examine(cli: str, env: Mapping[str, str], folder: Path) -> Finding:
    spec = CLIS[cli]
    path = shutil.which(spec.program, path=env.get("PATH"))
    found = Finding(cli=cli, path=path, tested=spec.tested)
    if path is None:
        found.notes.append(f"Not installed. To get it: {spec.install}")
        return found
    found.version = await ask_version(path, env)
    if found.version is None:
        found.problems.append(
            f"`{spec.program} --version` gave no version. Reinstall: {spec.install}"
        )
        return found
    if problem := too_old(spec, found.version):
        found.problems.append(problem)
        return found
    if found.version != spec.tested:
        found.notes.append(
            f"This version is untested. If it misbehaves: {spec.install}@{spec.tested}"
        )
    checks = checks_for(spec, env, folder)
    if configured := checks.configured_mode():
        found.notes += _mode_notes(spec, configured)
    found.problems += [*checks.problems(), *await checks.ask_for_problems(path)]
    return found


def _mode_notes(spec: CliSpec, configured: ConfiguredMode) -> list[str]:
    if configured.mode in spec.asking_modes:
        return []
    return [
        f"{configured.path} chooses {configured.mode} mode. A room starts an agent in "
        f"{spec.asking_modes[0]} mode instead, unless the agent has `permission_mode: {INHERIT}`."
    ]
