"""Reads a room's file and the user's own, and checks what no single value can show."""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from control_room.base.errors import UsageError
from control_room.base.paths import RoomPaths, user_config
from control_room.base.text import decode, encoding_doubt, visible
from control_room.config import keys
from control_room.config.permissions import Permissions
from control_room.config.reader import Reader, shown
from control_room.config.settings import MAX_AGENTS, AgentSettings, Settings, UserSettings

MAX_BYTES = 1 << 20
_LONGEST_PROBLEM = 3000
_EXAMPLE = "For example:\n  agents:\n    Alice: {cli: claude}"


class Sources(Struct, frozen=True):
    """Holds the text of the room's file and of the user's."""

    room: str
    user: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(f"{self.room}\0{self.user}".encode()).hexdigest()


def load(paths: RoomPaths, environ: Mapping[str, str] = os.environ) -> Settings:
    return parse(paths, read_sources(paths), environ)


def read_sources(paths: RoomPaths) -> Sources:
    return Sources(_read(paths.config), read_user_file())


def encoding_doubts(paths: RoomPaths) -> list[str]:
    """Return a warning for each of the room's two files that is read as Windows-1252."""
    files = [path for path in (paths.config, user_config()) if path.is_file()]
    doubts = {path: encoding_doubt(path.read_bytes()) for path in files}
    return [f"{path}: {doubt}" for path, doubt in doubts.items() if doubt]


def read_user_file() -> str:
    return _read(user_config()) if user_config().exists() else ""


def parse(
    paths: RoomPaths, sources: Sources, environ: Mapping[str, str], *, check_team: bool = True
) -> Settings:
    """Return the room's settings.

    Raises UsageError, with the file, line and key of each problem.
    """
    shared, user_problems = _user_settings(sources.user, environ)
    reader = Reader(sources.room, environ)
    own = reader.read(Settings)
    _check_profiles(reader, own)
    if check_team and not reader.problems:
        _check_team(reader, own.get("agents", {}), paths.root)
    for section in ("keys", "prices", "profiles"):
        own[section] = shared.get(section, {}) | own.get(section, {})
    own["permissions"] = shared.get("permissions", Permissions()) + own.get(
        "permissions", Permissions()
    )
    _check_keys(reader, own)
    problems = user_problems + _described(paths.config, reader)
    if problems:
        raise UsageError("\n".join(problems))
    return Settings(**shared | own)


def _user_settings(text: str, environ: Mapping[str, str]) -> tuple[dict[str, Any], list[str]]:
    """Return what the user's file sets, or nothing and a line for each of its problems."""
    reader = Reader(text, environ)
    values = reader.read(UserSettings)
    _check_keys(reader, values)
    _check_profiles(reader, values)
    problems = _described(user_config(), reader)
    return {} if problems else values, problems


def _read(path: Path) -> str:
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):
            raise UsageError(f"{path} is not a file. Name a YAML file that lists the agents.")
        if found.st_size > MAX_BYTES:
            raise UsageError(f"{path} is over 1 MB. Move long texts into files that agents read.")
        return decode(path.read_bytes())
    except FileNotFoundError:
        raise UsageError(f"{path} does not exist. `control-room init` writes one.") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise UsageError(f"{path} is not text ({error}). Save it as UTF-8.") from None


def _check_keys(reader: Reader, values: dict[str, Any]) -> None:
    if values.get("keys"):
        for name, problem in keys.problems(values["keys"]).items():
            reader.report(("keys", name), problem)


def _check_profiles(reader: Reader, values: dict[str, Any]) -> None:
    for name, profile in values.get("profiles", {}).items():
        for problem in profile.problems():
            reader.report(("profiles", name, "dialogs"), problem)


def _check_team(reader: Reader, agents: dict[str, AgentSettings], root: Path) -> None:
    if not agents:
        reader.report(("agents",), f"list at least one agent. {_EXAMPLE}")
    if len(agents) > MAX_AGENTS:
        reader.report(("agents",), f"a room holds at most {MAX_AGENTS} agents. Split the team.")
        return
    seen: dict[str, str] = {}
    for name, agent in agents.items():
        if (first := seen.setdefault(name.casefold(), name)) != name:
            reader.report(("agents", name), f"{first} has this name already: case is ignored.")
        for key, problem in agent.problems(root).items():
            reader.report(("agents", name, key), problem)


def _described(path: Path, reader: Reader) -> list[str]:
    """Return a line for each problem, with its file, line and key."""
    lines = []
    for problem in shown(reader.problems):
        key = ".".join(part[:100] for part in problem.where) + ": " if problem.where else ""
        text = problem.text
        if len(text) > _LONGEST_PROBLEM:  # It quotes a huge value, and then gives the fix.
            text = f"{text[:100]}…{text[-200:]}"
        lines.append(visible(f"{path}:{problem.line}: {key}{text}"))
    if len(reader.problems) > len(lines):
        lines.append("...and more.")
    return lines
