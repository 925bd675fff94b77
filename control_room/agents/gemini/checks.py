"""Finds the settings that would turn our hooks off in Gemini CLI, for `doctor`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from control_room.agents.gemini import extension
from control_room.agents.settings_file import read_settings

_SYSTEM = ("/etc/gemini-cli", "/Library/Application Support/GeminiCli")


def problems(env: Mapping[str, str], folder: Path) -> Iterator[str]:
    home = extension.home(env)
    if not extension.is_linked(env):
        yield f"Our extension is not linked, so there are no hooks. Run: {extension.LINK_COMMAND}"
    switches = read_settings(home / "extensions" / "extension-enablement.json")
    if _turned_off(switches.get(extension.NAME, {}).get("overrides", []), folder):
        yield f"Our extension is disabled here. Run: gemini extensions enable {extension.NAME}"
    places = (home, folder / ".gemini", *map(Path, _SYSTEM))
    for path in dict.fromkeys(place / "settings.json" for place in places):
        match read_settings(path).get("hooksConfig"):
            case {"enabled": False}:
                yield f"hooksConfig.enabled is false in {path}. Remove it."
            case {"disabled": list(names)} if extension.NAME in names:
                yield f"hooksConfig.disabled in {path} lists {extension.NAME}. Remove it."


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
