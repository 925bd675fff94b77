"""Works out what one confined agent's commands may write, read and reach, for any CLI."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from control_room.agents.sandbox import locations, repository
from control_room.base.paths import (
    CONFINED_VARIABLE,
    RoomPaths,
    private_folder,
    rooms_folder,
    socket_folder,
    user_config,
)
from control_room.config.sandbox import SandboxSettings
from control_room.vendors import CLIS

_SETTINGS = tuple(name for cli in CLIS.values() for name in cli.protected)
_IN_PROJECT = tuple(name for name in _SETTINGS if not name.startswith(".config/"))
_SETTINGS_FILES = tuple(name for cli in CLIS.values() for name in cli.project_files)
_PLACEHOLDERS = (
    ".bashrc", ".bash_profile", ".profile", ".zshrc", ".zprofile", ".gitconfig", ".gitmodules",
    ".ripgreprc", ".mcp.json", ".idea", ".vscode", *_SETTINGS_FILES,
)  # fmt: skip
"""While a command runs, the sandbox covers each of these that is missing, and git would add it."""


@dataclass(frozen=True)
class Limits:
    """Holds one agent's sandbox. Every path is absolute, with its links followed."""

    hosts: tuple[str, ...]
    write: tuple[Path, ...]
    read_only: tuple[Path, ...]
    """What stays closed although it may be inside a folder of `write`."""
    reserved: tuple[Path, ...]
    """The settings files that are missing or empty, for a sandbox that can close such a path.

    Codex does not get them, because it would leave an empty file at each for git to find.
    """
    hide: tuple[Path, ...]
    temporary: Path
    """A folder of `write`, for a CLI that gives its commands no temporary folder of their own."""
    env: Mapping[str, str]
    """More variables that its commands need."""
    secret_variables: tuple[str, ...]
    """The variables that its commands do not get."""


def prepare_limits(
    wanted: SandboxSettings,
    paths: RoomPaths,
    name: str,
    folder: Path,
    env: Mapping[str, str],
    given: Iterable[str] = (),
) -> Limits:
    """Return an agent's limits, and create the folders that they name. This blocks.

    `given` names the variables of the agent's own `env:`, which are never withheld.
    """
    if folder.parent == paths.workspaces:
        private_folder(folder)
    folder, home = folder.resolve(), locations.home_of(env)

    def located(path: str) -> Path:
        return home / path[2:] if path == "~" or path.startswith("~/") else paths.root / path

    shared = private_folder(Path(tempfile.gettempdir(), f"control-room-tmp-{os.getuid()}"))
    temporary = private_folder(shared / f"{paths.state.name[-12:]}-{name}")
    caches = [cache for cache in locations.caches(env) if _make_folder(cache)]
    git = repository.git_access(folder, env)
    write = [folder, temporary, paths.outbox(name), *git.write, *caches]
    write += map(located, wanted.write)

    closed = [paths.config, paths.relay, *git.read_only, *(home / each for each in _SETTINGS)]
    closed += [paths.root / each for each in (*_SETTINGS, ".mcp.json", "agents.yaml")]
    for each in _SETTINGS:
        # The sandbox would put a file in a missing folder's place, which would trip its CLI.
        path = folder / each
        wanted_here = each in _IN_PROJECT and not path.suffix and not path.parent.is_symlink()
        if wanted_here and folder.is_dir():
            _make_folder(path)
        closed.append(path)
    closed.append(folder / ".mcp.json")
    files = [folder / each for each in _SETTINGS_FILES]
    hide = [rooms_folder(), socket_folder(), user_config().parent, *locations.logins(env)]
    hide += map(located, wanted.hide)

    return Limits(
        hosts=wanted.hosts,
        write=_real(write),
        read_only=_real(filter(_has_content, closed)),
        reserved=tuple(file for file in files if not (_has_content(file) or file.is_symlink())),
        hide=_real(hide),
        temporary=temporary.resolve(),
        env={CONFINED_VARIABLE: "1", **_ignore_placeholders(paths, name, folder, env)},
        secret_variables=tuple(sorted(set(filter(locations.is_secret_variable, env)) - {*given})),
    )


def _ignore_placeholders(
    paths: RoomPaths, name: str, folder: Path, env: Mapping[str, str]
) -> dict[str, str]:
    """Return the variables with which `git add -A` passes over the sandbox's placeholders."""
    inside = repository.path_in_repository(folder, env)
    missing = [each for each in _PLACEHOLDERS if not _has_content(folder / each)]
    patterns = [f"/{inside}{each}" for each in (*missing, ".claude/.cc-writes")]
    file = private_folder(paths.workspaces) / f"{name}.gitignore"
    return repository.ignoring(patterns, file, folder, env)


def _has_content(path: Path) -> bool:
    """Return whether a path is a folder or a file with content, and so will not vanish.

    Codex fails to start a command if a path that it was given goes missing at that instant.
    """
    try:
        return path.is_dir() or path.stat().st_size > 0
    except OSError:
        return False


def _make_folder(path: Path) -> bool:
    """Create a folder, since a sandbox can only mount what exists. Return whether it is there."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return True


def _real(paths: Iterable[Path]) -> tuple[Path, ...]:
    """Return the real path of each that exists."""
    return tuple(dict.fromkeys(path.resolve() for path in paths if os.path.exists(path)))  # noqa: PTH110 (never raises)
