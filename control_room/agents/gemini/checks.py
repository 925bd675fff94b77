"""Finds the settings that would turn our hooks off in Gemini CLI, and its configured mode."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from control_room.agents.gemini import extension
from control_room.agents.profile import ConfiguredMode
from control_room.agents.settings_file import read_settings

_SYSTEM = ("/etc/gemini-cli", "/Library/Application Support/GeminiCli")


def problems(env: Mapping[str, str], folder: Path) -> Iterator[str]:
    home = extension.home(env)
    if not extension.is_linked(env):
        yield f"Our extension is not linked, so there are no hooks. Run: {extension.LINK_COMMAND}"
    switches = read_settings(home / "extensions" / "extension-enablement.json")
    if _turned_off(switches.get(extension.NAME, {}).get("overrides", []), folder):
        yield f"Our extension is disabled here. Run: gemini extensions enable {extension.NAME}"
    for path in _settings_files(env, folder):
        match read_settings(path).get("hooksConfig"):
            case {"enabled": False}:
                yield f"hooksConfig.enabled is false in {path}. Remove it."
            case {"disabled": list(names)} if extension.NAME in names:
                yield f"hooksConfig.disabled in {path} lists {extension.NAME}. Remove it."


def configured_mode(env: Mapping[str, str], folder: Path) -> ConfiguredMode | None:
    for path in reversed(_settings_files(env, folder)):
        match read_settings(path).get("general"):
            case {"defaultApprovalMode": str(mode)}:
                return ConfiguredMode(mode, path)
    return None


def _settings_files(env: Mapping[str, str], folder: Path) -> list[Path]:
    """Return Gemini CLI's settings files. A later one overrides an earlier one."""
    places = (extension.home(env), folder / ".gemini", *map(Path, _SYSTEM))
    return list(dict.fromkeys(place / "settings.json" for place in places))


def _turned_off(overrides: list[str], folder: Path) -> bool:
    """Return whether these overrides disable the extension in a folder.

    Each is a folder, with `*` for those below it and `!` for off. The last that fits wins.
    """
    off = False
    for rule in overrides:
        place = rule.removeprefix("!")
        if f"{folder}/" == place or (place.endswith("*") and f"{folder}/".startswith(place[:-1])):
            off = rule.startswith("!")
    return off
