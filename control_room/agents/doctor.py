"""Examines the installed CLIs: their versions, and whatever would silence our hooks."""

from __future__ import annotations

import asyncio
import contextlib
import os
import re
import shutil
import signal
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from control_room.agents.codex.launch import survey, survey_arguments
from control_room.agents.gemini import extension
from control_room.agents.gemini.extension import read_settings
from control_room.agents.profiles import PROFILES

_ANSWERS_WITHIN = 30
_CLAUDE_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
_GEMINI_SYSTEM = ("/etc/gemini-cli", "/Library/Application Support/GeminiCli")


class Finding(Struct, kw_only=True):
    cli: str
    path: str | None
    version: str | None = None
    tested: str
    problems: list[str] = []
    """Each keeps the room from doing its job, and names the fix."""
    notes: list[str] = []


async def examine(env: Mapping[str, str], folder: Path) -> list[Finding]:
    return await asyncio.gather(*(_examine(cli, env, folder) for cli in PROFILES))


async def _examine(cli: str, env: Mapping[str, str], folder: Path) -> Finding:
    profile, path = PROFILES[cli], shutil.which(cli, path=env.get("PATH"))
    found = Finding(cli=cli, path=path, tested=profile.tested)
    if path is None:
        found.notes.append(f"Not installed. To get it: {profile.install}")
        return found
    found.version = await _version(path, env)
    if found.version is None:
        found.problems.append(f"`{cli} --version` gave no version. Reinstall: {profile.install}")
        return found
    if found.version != profile.tested:
        found.notes.append(
            f"This version is untested. If it misbehaves: {profile.install}@{profile.tested}"
        )
    if cli == "codex":
        problem = (await survey([path, *survey_arguments()], env, folder)).problem
        found.problems += [f"Our hooks will not run. {problem}"] if problem else []
    else:
        found.problems += (_claude if cli == "claude" else _gemini)(env, folder)
    return found


async def _version(path: str, env: Mapping[str, str]) -> str | None:
    quiet = asyncio.subprocess.DEVNULL
    try:
        process = await asyncio.create_subprocess_exec(
            path, "--version", env=env, stdin=quiet, stdout=asyncio.subprocess.PIPE, stderr=quiet,
            start_new_session=True,
        )  # fmt: skip
    except OSError:
        return None
    try:
        said, _ = await asyncio.wait_for(process.communicate(), _ANSWERS_WITHIN)
    except TimeoutError:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
        return None
    found = re.search(r"\d+\.\d+\.\d+[\w.-]*", said.decode(errors="replace"))
    return found[0] if found and not process.returncode else None


def _claude(env: Mapping[str, str], folder: Path) -> Iterator[str]:
    home = Path(env.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    files = [home / "settings.json"]
    files += [folder / ".claude" / name for name in ("settings.json", "settings.local.json")]
    files += [Path(place, "managed-settings.json") for place in _CLAUDE_MANAGED]
    for path in dict.fromkeys(files):
        settings = read_settings(path)
        if settings.get("disableAllHooks"):
            yield f"disableAllHooks in {path} silences our hooks. Remove it."
        if settings.get("allowManagedHooksOnly") and path.name.startswith("managed"):
            yield f"allowManagedHooksOnly in {path} silences our hooks. Ask your administrator."
    if env.get("CLAUDE_CODE_SIMPLE", "").lower() in ("1", "true"):
        yield "CLAUDE_CODE_SIMPLE turns hooks off. Unset it."


def _gemini(env: Mapping[str, str], folder: Path) -> Iterator[str]:
    home = extension.home(env)
    if not extension.is_linked(env):
        yield f"Our extension is not linked, so there are no hooks. Run: {extension.LINK_COMMAND}"
    switches = read_settings(home / "extensions" / "extension-enablement.json")
    if _turned_off(switches.get(extension.NAME, {}).get("overrides", []), folder):
        yield f"Our extension is disabled here. Run: gemini extensions enable {extension.NAME}"
    places = (home, folder / ".gemini", *map(Path, _GEMINI_SYSTEM))
    for path in dict.fromkeys(place / "settings.json" for place in places):
        match read_settings(path).get("hooksConfig"):
            case {"enabled": False}:
                yield f"hooksConfig.enabled is false in {path}. Remove it."
            case {"disabled": list(names)} if extension.NAME in names:
                yield f"hooksConfig.disabled in {path} lists {extension.NAME}. Remove it."


def _turned_off(overrides: list[str], folder: Path) -> bool:
    """Each is a folder, with `*` for those below it and `!` for off. The last that fits wins."""
    off = False
    for rule in overrides:
        place = rule.removeprefix("!")
        if f"{folder}/" == place or (place.endswith("*") and f"{folder}/".startswith(place[:-1])):
            off = rule.startswith("!")
    return off
